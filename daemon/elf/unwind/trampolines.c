/* Finds trampolines by their bytes, since most have no rules or wrong ones. A return address is
 * looked up less one, so each one's rule begins a byte before it. */
#include "elf/unwind/trampolines.h"

#include "elf/unwind/instruction.h"

/* Of uc_mcontext in the ucontext_t that a signal handler returns onto. */
#define SIGCONTEXT_OFFSET 40
#define MAX_TRAMPOLINE_SIZE 64

#define BYTES(string) string, sizeof(string) - 1

static const struct trampoline {
	const char *bytes;
	size_t size;
	enum operation last;
	struct unwind_rule rule;
} trampolines[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall. And the same with %eax. */
	{BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
	 OP_SYSCALL,
	 {.kind = UNWIND_SIGNAL, .cfa_offset = SIGCONTEXT_OFFSET}},
	{BYTES("\xb8\x0f\0\0\0\x0f\x05"),
	 OP_SYSCALL,
	 {.kind = UNWIND_SIGNAL, .cfa_offset = SIGCONTEXT_OFFSET}},
	/* glibc's __start_context, under a function that makecontext() started:
	 * mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi */
	{BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), OP_TRAP, {.kind = UNWIND_ROOT}},
};

static void add_one(struct rows *rows, const struct image *image, const struct trampoline *t,
		    uint64_t start)
{
	static const char endbr64[] = {'\xf3', '\x0f', '\x1e', '\xfa'};
	struct cursor c = image_at(image, start - sizeof(endbr64));
	const void *before = cursor_bytes(&c, sizeof(endbr64));
	if (before && memcmp(before, endbr64, sizeof(endbr64)) == 0)
		start -= sizeof(endbr64);

	struct instruction i;
	for (uint64_t end = start;
	     instruction_decode(image, end, start + MAX_TRAMPOLINE_SIZE, &i);) {
		end += i.length;
		if (i.operation == t->last) {
			rows_add(rows, start - 1, end, t->rule);
			rows_add_function(rows, start - 1, end);
			return;
		}
	}
}

void trampolines_add(struct rows *rows, const struct image *image)
{
	for (size_t s = 0; s < image->n_segments; s++) {
		const struct image_segment *segment = &image->segments[s];
		const uint8_t *code = image->file + segment->offset, *end = code + segment->size;
		for (size_t n = 0; segment->executable && n < G_N_ELEMENTS(trampolines); n++) {
			const struct trampoline *t = &trampolines[n];
			for (const uint8_t *at = code;
			     (at = memmem(at, end - at, t->bytes, t->size)); at += t->size)
				add_one(rows, image, t, segment->address + (at - code));
		}
	}
	rows_commit(rows);
}
