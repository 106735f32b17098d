/* Makes one kind of stack for each argument, briefly, for a tracer that checks every instruction.
 * The breakpoint in main() tells the tracer where to begin. */
#include <alloca.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile long sink = 3;
static char other_stack[1 << 16] __attribute__((aligned(16)));

APART static void touch(volatile char *p)
{
	*p = 1;
	sink++;
}

APART static void leaf(void)
{
	char local;
	touch(&local);
}

APART static void with_alloca(long n)
{
	for (long i = 1; i <= n; i++)
		touch(alloca(i * 100));
}

APART static void realigned(void)
{
	char aligned[64] __attribute__((aligned(64)));
	touch(aligned);
}

APART static void large(void)
{
	char room[200000];
	touch(room);
}

APART static long cases(long n)
{
	long kept = sink;
	switch (n) {
	case 0:
		leaf();
		return kept + 1;
	case 1:
		realigned();
		break;
	case 2:
		with_alloca(3);
		return kept * 3;
	case 3:
		large();
		kept ^= sink;
		break;
	case 4:
		return kept - sink;
	case 5:
		leaf();
		leaf();
		break;
	default:
		abort();
	}
	return kept;
}

static void frames(void)
{
	for (volatile long n = 0; n < 6; n++)
		sink = cases(n);
}

/* gcc reaches such a frame's arguments through a pointer that it keeps in the frame. */
APART static void realigned_with_alloca(long a, long b, long c, long d, long e, long f, long g)
{
	char aligned[64] __attribute__((aligned(64)));
	touch(aligned);
	touch(alloca(a + b + c + d + e + f));
	sink += g;
}

static void drap(void)
{
	realigned_with_alloca(sink & 7, sink & 7, sink & 7, sink & 7, sink & 7, 8, sink);
}

/* One path leads to a byte that is no instruction, so rules cannot be inferred for this. */
static void opaque(void)
{
	__asm__ volatile("test %%rsp, %%rsp; jnz 1f; .byte 0x06; 1:" ::: "cc");
	leaf();
	sink++;
}

static int compare(const void *a, const void *b)
{
	leaf();
	return strcmp(a, b);
}

static void library(void)
{
	char words[][8] = {"pear", "fig", "apple", "lime"}, text[100];
	qsort(words, 4, sizeof(words[0]), compare);
	snprintf(text, sizeof(text), "%5ld %s %g %x", sink, words[0], pow((double)sink, 0.3), 7);
	char *copy = strdup(text);
	sink += strtol(copy, NULL, 10) + (long)strtod(copy, NULL);
	free(copy);
}

static void vdso(void)
{
	struct timespec t;
	clock_getres(CLOCK_MONOTONIC, &t);
	/* A finer clock retries if a tick intervenes, which under a tracer it always does. */
	clock_gettime(CLOCK_MONOTONIC_COARSE, &t);
	sink += time(NULL);
}

static void on_signal(int number)
{
	if (number == SIGUSR1)
		raise(SIGUSR2);
	leaf(); /* NOLINT(bugprone-signal-handler): it only counts. */
}

static void signals(void)
{
	sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
		  NULL);
	raise(SIGUSR1);
	sink++;
}

static void *in_thread(void *unused)
{
	leaf();
	return NULL;
}

static void threads(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		abort();
}

static void forks(void)
{
	pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
}

static jmp_buf landing;

APART static void jump_back(void)
{
	leaf();
	longjmp(landing, 1);
}

static void jumps(void)
{
	if (!setjmp(landing))
		jump_back();
	leaf();
}

#ifdef __GLIBC__
static ucontext_t outer, inner;

static void coroutine(void)
{
	leaf();
	swapcontext(&inner, &outer);
	leaf();
}

static void contexts(void)
{
	getcontext(&inner);
	inner.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)};
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	swapcontext(&outer, &inner);
	sink++;
}
#endif

/* Its last instruction is a call. */
APART static _Noreturn void finish(void)
{
	leaf();
	exit(0);
}

static const struct {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{"frames", frames},     {"drap", drap},       {"library", library},
	{"vdso", vdso},         {"signals", signals}, {"threads", threads},
	{"vfork", forks},       {"longjmp", jumps},   {"opaque", opaque},
#ifdef __GLIBC__
	{"contexts", contexts},
#endif
};

int main(int argc, char **argv)
{
	__asm__ volatile(".byte 0xcd, 3"); /* The one-byte form would be taken for padding. */
	for (int i = 1; i < argc; i++) {
		size_t k = 0;
		while (strcmp(argv[i], kinds[k].name) != 0)
			if (++k == sizeof(kinds) / sizeof(kinds[0]))
				return 2;
		kinds[k].run();
	}
	finish();
}
