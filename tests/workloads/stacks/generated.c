/* Runs code with each kind of frame from anonymous memory, as a JIT compiler would.
 *
 *   generated KIND...   each turn runs the next of these, all at the same address */
#include <string.h>
#include <sys/mman.h>

#include "turns.h"

/* A kind's code is given a function to call, and the address of way_back. */
#define KIND(name, code)                                                             \
	extern const char name##_start[], name##_end[];                              \
	__asm__(".pushsection .rodata\n" #name "_start:\n" code "\n" #name "_end:\n" \
		".popsection")
#define LOOP "mov $50000, %ecx; 1: dec %ecx; jnz 1b;"
#define BOTH LOOP "call *%rdi;"

KIND(frameless, LOOP "ret");
KIND(in_prologue, "push %rbp;" LOOP "mov %rsp, %rbp; pop %rbp; ret");
KIND(in_epilogue, "push %rbp; mov %rsp, %rbp; pop %rbp;" LOOP "ret");
KIND(small_frame, "sub $0x88, %rsp;" BOTH "add $0x88, %rsp; ret");
KIND(large_frame, "sub $0x408, %rsp;" BOTH "add $0x408, %rsp; ret");
KIND(pointer_reused, "push %rbx; push %rbp; push %rax; mov $1, %ebp; xor %ebx, %ebx;" BOTH
		     "pop %rax; pop %rbp; pop %rbx; ret");
KIND(aligned_frame, "push %rbp; mov %rsp, %rbp; sub $256, %rsp; and $-64, %rsp;" BOTH "leave; ret");
/* These two have their call at the same address. */
KIND(with_pointer, "push %rbp; mov %rsp, %rbp; call *%rdi;" LOOP "pop %rbp; ret");
KIND(without_pointer, "sub $8, %rsp; call *%rdi;" LOOP "add $8, %rsp; ret");
/* Its jump looks like a tail call, and the lowest word of its frame is a stale return address. */
KIND(switches, "sub $0x110, %rsp;" LOOP "lea 2f(%rip), %rax; jmp *%rax; 2: add $0x110, %rsp; ret");
/* This one never returns. It runs in the frame of interpret(), and jumps back there. */
KIND(jumps_back, "lea 2f(%rip), %rax; mov %rsi, (%rax); sub $200, %rsp; mov $1, %ebp;" BOTH
		 "jmp *2f(%rip); .skip 4096; 2: .quad 0");
/* Its way out cannot be followed, and nothing tells a stale return address from its own. */
KIND(unclear, "sub $200, %rsp; lea 2f(%rip), %rax; mov %rax, (%rsp);" BOTH
	      "jmp *(%rsp); 2: add $200, %rsp; ret");

typedef void code_fn(void (*callee)(void), void (*way_back)(void));
void interpret(void (*callee)(void), void (*way_back)(void), code_fn *code);
void way_back(void);
__asm__(".text; interpret: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, "
	"-16;"
	"push %rbx; .cfi_def_cfa_offset 24; .cfi_offset %rbx, -24; mov %rsp, %rbx; push %rbx;"
	".cfi_def_cfa %rbx, 24; push %rbx; jmp *%rdx;"
	"way_back: mov %rbx, %rsp; and $-8, %rsp; .cfi_def_cfa %rsp, 24; pop %rbx; "
	".cfi_def_cfa_offset 16;"
	"pop %rbp; .cfi_def_cfa_offset 8; ret; .cfi_endproc");

#define ROW(name)                               \
	{                                       \
#name, name##_start, name##_end \
	}
static const struct kind {
	const char *name, *start, *end;
} kinds[] = {ROW(frameless),   ROW(in_prologue),    ROW(in_epilogue),     ROW(small_frame),
	     ROW(large_frame), ROW(pointer_reused), ROW(aligned_frame),   ROW(jumps_back),
	     ROW(unclear),     ROW(with_pointer),   ROW(without_pointer), ROW(switches)};

FRAME static void callee(void)
{
	for (volatile int i = 0; i < 20000; i++)
		continue;
}

/* Leaves return addresses where the generated code will have its frame. */
FRAME static void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	__asm__ volatile("");
}

FRAME static void call_once(code_fn *code)
{
	litter(100);
	if (memcmp((void *)code, jumps_back_start, 8) == 0)
		interpret(callee, way_back, code);
	else
		code(callee, way_back);
}

FRAME static void run(code_fn *code)
{
	for (double end_s = thread_cpu_s() + turn_s; thread_cpu_s() < end_s;)
		for (int i = 0; i < 8; i++)
			call_once(code);
}

int main(int argc, char **argv)
{
	void *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int turn = 0; next_turn(); turn++)
		for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
			if (strcmp(kinds[i].name, argv[1 + turn % (argc - 1)]) == 0)
				run(memcpy(page, kinds[i].start, kinds[i].end - kinds[i].start));
	return 0;
}
