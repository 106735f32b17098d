/* Recognizes trampolines by their bytes, since most have no unwind information or have wrong
 * information. */
#include "arch/code_analysis.h"

#include "arch/instruction.h"
#include "elf/file/segments.h"
#include "elf/unwind/patterns.h"
#include "elf/unwind/rows.h"

/* The offset of uc_mcontext in the ucontext_t that is on the stack when a signal handler
 * returns. */
#define SIGCONTEXT_OFFSET 40
#define MAX_TRAMPOLINE_SIZE 64

#define BYTES(string) string, sizeof(string) - 1
#define RULE_OF_CLONE                                                         \
	.kind = UNWIND_CFA_CLONE, .cfa_register = UNWIND_SP, .cfa_offset = 8, \
	.ra_place = PLACE_AT_CFA, .ra_offset = -8

static const struct trampoline {
	const char *bytes;
	size_t size;
	/* Where the rule begins, relative to the first byte. It is -1 for code that is returned to,
	 * because the unwinder looks up a return address minus one. */
	int from;
	enum operation last;
	struct unwind_rule rule;
} trampolines[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall. And the same with %eax. */
	{BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
	 -1,
	 OP_SYSCALL,
	 {.kind = UNWIND_SIGNAL, .cfa_offset = SIGCONTEXT_OFFSET}},
	{BYTES("\xb8\x0f\0\0\0\x0f\x05"),
	 -1,
	 OP_SYSCALL,
	 {.kind = UNWIND_SIGNAL, .cfa_offset = SIGCONTEXT_OFFSET}},
	/* glibc's __start_context, under a function that makecontext() started:
	 * mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
	{BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), -1, OP_TRAP, {.kind = UNWIND_ROOT}},
	/* glibc's clone and clone3, where parent and child run the same code on different stacks:
	 * mov $NUMBER, %eax; syscall; test %rax, %rax; jl */
	{BYTES("\xb8\x38\0\0\0\x0f\x05\x48\x85\xc0\x7c"), 5, OP_RETURN, {RULE_OF_CLONE}},
	{BYTES("\xb8\xb3\x01\0\0\x0f\x05\x48\x85\xc0\x7c"), 5, OP_RETURN, {RULE_OF_CLONE}},
};

static void add_one(struct rows *rows, const struct segments *segments, const struct trampoline *t,
		    uint64_t start)
{
	static const char endbr64[] = {'\xf3', '\x0f', '\x1e', '\xfa'};
	struct cursor c = segments_at(segments, start - sizeof(endbr64));
	const void *before = cursor_bytes(&c, sizeof(endbr64));
	if (t->from < 0 && before && memcmp(before, endbr64, sizeof(endbr64)) == 0)
		start -= sizeof(endbr64);

	struct instruction i;
	for (uint64_t end = start;
	     instruction_decode(segments, end, start + MAX_TRAMPOLINE_SIZE, &i);) {
		end += i.length;
		if (i.operation == t->last) {
			rows_add(rows, start + t->from, end, t->rule);
			rows_add_function(rows, start + t->from, end);
			return;
		}
	}
}

void trampolines_add(struct rows *rows, const struct segments *segments)
{
	for (size_t n = 0; n < G_N_ELEMENTS(trampolines); n++) {
		const struct trampoline *t = &trampolines[n];
		g_autoptr(GArray) found = patterns_find(segments, t->bytes, t->size);
		for (size_t i = 0; i < found->len; i++)
			add_one(rows, segments, t, g_array_index(found, uint64_t, i));
	}
	rows_commit(rows);
}
