/* Starts a fiber of the kind that is named, leaves it and resumes it, between two breakpoints.
 * Boost's is the real one. The others have the bottoms that those libraries make. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noipa))
#define BREAKPOINT() __asm__ volatile("int3; nop")

struct transfer {
	void *context, *data;
};

struct transfer jump_fcontext(void *to, void *data);
struct transfer ontop_fcontext(void *to, void *data, struct transfer (*run)(struct transfer));
void *make_fcontext(void *top, size_t size, void (*entry)(struct transfer));

/* Saves the registers on this stack, and takes them from the other, as Ruby does. */
void switch_stacks(void ***from, void **to);
__asm__(".text; .type switch_stacks, @function; switch_stacks:"
	"push %rbp; push %rbx; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbx; pop %rbp; ret;"
	".size switch_stacks, .-switch_stacks");

/* Stores a return address in top[-1]. It ends as Boost's function did before it had a trampoline.
 */
void make_early(void **top);
__asm__(".text; .type make_early, @function; make_early:"
	"mov %rdi, %rax; lea 1f(%rip), %rcx; mov %rcx, -8(%rax); ret;"
	"1: xor %rdi, %rdi; call _exit@PLT; hlt; .size make_early, .-make_early");

static volatile int sink;
static _Alignas(16) void *stack[4096];
static void **const top = stack + 4000;
static void **outer, **inner;

APART static void work(void)
{
	sink++;
}

APART static struct transfer on_top(struct transfer t)
{
	work();
	return t;
}

APART static void boost_entry(struct transfer t)
{
	for (;;) {
		work();
		t = jump_fcontext(t.context, NULL);
	}
}

APART static void boost(void)
{
	struct transfer t = jump_fcontext(make_fcontext(top, sizeof(stack), boost_entry), NULL);
	t = jump_fcontext(t.context, NULL);
	ontop_fcontext(t.context, NULL, on_top);
}

APART static void serve(void)
{
	for (int i = 0; i < 2; i++) {
		work();
		switch_stacks(&inner, outer);
	}
}

APART static _Noreturn void endless(void)
{
	serve();
	abort();
}

APART static void returning(void)
{
	serve();
	sink++;
}

APART static void libco_entry(void) __asm__("_ZL13CoRoutineFuncP13stCoRoutine_tPv");
APART static void libco_entry(void)
{
	serve();
	sink++;
}

APART static void hidden_trampoline(void)
{
	exit(0);
}

APART void libucontext_makecontext(void)
{
	top[-1] = (void *)hidden_trampoline;
}

APART static void run(void (*entry)(void))
{
	top[-2] = (void *)entry;
	switch_stacks(&outer, top - 4);
	switch_stacks(&outer, inner);
}

APART static void start(const char *kind)
{
	if (strcmp(kind, "boost") == 0) {
		boost();
		return;
	}
	if (strcmp(kind, "early_boost") == 0)
		make_early(top);
	if (strcmp(kind, "libucontext") == 0)
		libucontext_makecontext();
	run(strcmp(kind, "endless") == 0 ? endless
	    : strcmp(kind, "libco") == 0 ? libco_entry
					 : returning);
}

int main(int argc, char **argv)
{
	BREAKPOINT();
	start(argv[1]);
	BREAKPOINT();
	return 0;
}
