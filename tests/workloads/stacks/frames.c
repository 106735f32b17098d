/* In each turn, spends time under every kind of frame that its arguments name. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "turns.h"

#define MIB (1 << 20)
#define FOR_A_TURN for (double end_s = thread_cpu_s() + turn_s; thread_cpu_s() < end_s;)

static volatile long sink = 3;

static inline void use(const void *memory)
{
	__asm__ volatile("" : : "r"(memory) : "memory");
}

FRAME static void plain(void)
{
	spin();
}

FRAME static void with_alloca(void)
{
	use(alloca(sink * 100));
	spin();
}

FRAME static void realigned(void)
{
	char aligned[64] __attribute__((aligned(256)));
	use(aligned);
	spin();
}

/* gcc reaches such a frame's arguments through a pointer that it keeps in the frame. */
FRAME static void with_stack_argument(long a, long b, long c, long d, long e, long f, long g)
{
	char aligned[64] __attribute__((aligned(64)));
	use(aligned);
	use(alloca(a + b + c + d + e + f));
	spin();
	sink = g;
}

FRAME static void realigned_with_alloca(void)
{
	with_stack_argument(sink, sink, sink, sink, sink, sink, sink);
}

FRAME static void large(void)
{
	char room[4 * MIB];
	use(room);
	spin();
}

static jmp_buf landing;

/* In both, the call is the last instruction, so the return address is in the next function. */
FRAME static _Noreturn void last_words(void)
{
	spin();
	longjmp(landing, 1);
}

FRAME static _Noreturn void give_up(void)
{
	last_words();
}

FRAME static void no_return(void)
{
	if (!setjmp(landing))
		give_up();
}

FRAME static void handler(int number)
{
	spin(); /* NOLINT(bugprone-signal-handler): it only reads the clock. */
}

FRAME static void raise_for(void (*run)(int), int number, int flags)
{
	sigaction(number, &(struct sigaction){.sa_handler = run, .sa_flags = flags}, NULL);
	raise(number);
}

FRAME static void in_handler(void)
{
	raise_for(handler, SIGUSR1, 0);
}

FRAME static void outer_handler(int number)
{
	raise_for(handler, SIGUSR1, SA_ONSTACK);
}

FRAME static void on_alternate_stack(void)
{
	static char stack[1 << 16];
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
	raise_for(outer_handler, SIGUSR2, 0);
}

FRAME static void far_down_then_alternate_stack(void)
{
	char room[MIB / 6];
	use(room);
	on_alternate_stack();
}

FRAME static void fault_handler(int number)
{
	spin();              /* NOLINT(bugprone-signal-handler) */
	longjmp(landing, 1); /* NOLINT(bugprone-signal-handler) */
}

/* The byte before the interrupted instruction belongs to another function. */
FRAME static void faults_at_once(void)
{
	__builtin_trap();
}

FRAME static void after_fault(void)
{
	sigaction(SIGILL, &(struct sigaction){.sa_handler = fault_handler, .sa_flags = SA_NODEFER},
		  NULL);
	if (!setjmp(landing))
		faults_at_once();
}

FRAME static void *thread_main(void *unused)
{
	spin();
	return NULL;
}

FRAME static void in_thread(void)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		abort();
}

static void *do_nothing(void *unused)
{
	return NULL;
}

/* A new thread begins in the middle of clone(), with nothing on its stack. */
FRAME static void starting_threads(void)
{
	FOR_A_TURN
	{
		pthread_t thread;
		if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
			abort();
	}
}

/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
FRAME static void in_vfork_child(void)
{
	pid_t child = vfork();
	if (child == 0) {
		spin();
		_exit(0);
	}
	waitpid(child, NULL, 0);
}

/* vfork() keeps its return address in a register, since the child overwrites the stack. */
FRAME static void in_vfork(void)
{
	FOR_A_TURN
	{
		pid_t child = vfork();
		if (child == 0)
			_exit(0);
		waitpid(child, NULL, 0);
	}
}
/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

#ifdef __GLIBC__
/* A stub is hardly ever caught running, so this one is bound to itself. */
static void (*resolve_endless(void))(void)
{
	void (*stub)(void);
	__asm__("lea endless@PLT(%%rip), %0" : "=r"(stub));
	return stub;
}

void endless(void) __attribute__((ifunc("resolve_endless")));

static void jump_back(int number)
{
	longjmp(landing, 1); /* NOLINT(bugprone-signal-handler) */
}

/* A timer for CPU time is checked only at the kernel's ticks, which may miss a process for long. */
FRAME static void in_plt(void)
{
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_NODEFER},
		  NULL);
	FOR_A_TURN
	if (!setjmp(landing)) {
		setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
		endless();
	}
}
#endif

FRAME static void in_vdso(void)
{
	FOR_A_TURN
	for (int i = 0; i < 20000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &(struct timespec){0});
}

FRAME static void in_system_call(void)
{
	static char zeros[MIB];
	int fd = open("/dev/zero", O_RDONLY);
	FOR_A_TURN
	if (read(fd, zeros, sizeof(zeros)) < 0)
		abort();
	close(fd);
}

/* Each calls its argument. They are in odd_rules.S, which only some builds have. */
__attribute__((weak)) void has_unknown_operation(void (*)(void));
__attribute__((weak)) void has_unknown_expression(void (*)(void));
__attribute__((weak)) void has_indexed_frame(void (*)(void));
__attribute__((weak)) void hides_its_caller(void (*)(void));

FRAME static void odd_rules(void)
{
	has_unknown_operation(spin);
	has_unknown_expression(spin);
	has_indexed_frame(spin);
}

FRAME static void no_way_up(void)
{
	hides_its_caller(spin);
}

static const struct {
	const char *name;
	void (*run)(void);
} kinds[] = {
	{"plain", plain},
	{"with_alloca", with_alloca},
	{"realigned", realigned},
	{"realigned_with_alloca", realigned_with_alloca},
	{"large", large},
	{"no_return", no_return},
	{"in_handler", in_handler},
	{"on_alternate_stack", on_alternate_stack},
	{"far_down_then_alternate_stack", far_down_then_alternate_stack},
	{"after_fault", after_fault},
	{"in_thread", in_thread},
	{"starting_threads", starting_threads},
	{"in_vfork_child", in_vfork_child},
	{"in_vfork", in_vfork},
#ifdef __GLIBC__
	{"in_plt", in_plt},
#endif
	{"in_vdso", in_vdso},
	{"in_system_call", in_system_call},
	{"odd_rules", odd_rules},
	{"no_way_up", no_way_up},
};

int main(int argc, char **argv)
{
	while (next_turn())
		for (int i = 1; i < argc; i++)
			for (size_t k = 0; k < sizeof(kinds) / sizeof(kinds[0]); k++)
				if (strcmp(argv[i], kinds[k].name) == 0)
					kinds[k].run();
	return 0;
}
