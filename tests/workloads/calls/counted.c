/* Makes a known number of calls once it is set going. `counted threads` calls each function below
 * from four threads, `forks` from four new children, `workers` from four that are there already,
 * and `headless` from four threads after the first thread has ended. `slow` and `forever` have
 * functions of their own. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "../workload.h"

#define N_WORKERS 4
#define BITS_OF_ONE 0x3f800000
#ifndef N_EACH
#define N_EACH 25000
#endif

static volatile int sink;

FRAME static void often(void)
{
	for (int i = 0; i < 500; i++)
		sink = i;
}

/* 4 ms of CPU time a call, three quarters of it in its callee. */
FRAME static void slow_inner(void)
{
	spin_until(thread_cpu_s() + 0.003);
}

FRAME static void slow_outer(void)
{
	double end_s = thread_cpu_s() + 0.004;
	slow_inner();
	while (thread_cpu_s() < end_s)
		for (int i = 0; i < 50000; i++)
			sink = i;
}

FRAME void never(void)
{
	sink = 0;
}

static inline __attribute__((always_inline)) void only_inlined(void)
{
	sink = 1;
}

static inline __attribute__((always_inline)) void also_inlined(void)
{
	sink = 2;
}

static void (*volatile pointer)(void) = also_inlined;

/* As compilers name and shape them. Those that loop take a number of turns. */
#define FUNCTION(name, code)                                                                       \
	".globl " name "\n.type " name ", @function\n" name ":\n" code "\n.size " name ", .-" name \
	"\n"
/* clang-format off */
__asm__(".text\n"
	FUNCTION("shape_cloned", "endbr64; push %rbx; call shape_cloned.part.0; pop %rbx; ret")
	FUNCTION("shape_cloned.isra.0", "jmp shape_cloned.cold")
	FUNCTION("shape_cloned.part.0", "ret")
	FUNCTION("shape_cloned.cold", "ret")
	FUNCTION("stepped", "endbr64; ret")
	FUNCTION("shape_loop_first", "1: dec %edi; jnz 1b; ret")
	FUNCTION("shape_loop_second", "endbr64; 1: push %rbx; pop %rbx; dec %edi; jnz 1b; ret")
	FUNCTION("shape_loop_later", "mov %edi, %eax; 1: dec %eax; jnz 1b; ret")
	FUNCTION("shape_vector", "vmovd %xmm0, %eax; ret")
	FUNCTION("shape_vector_open", "vmovd %xmm0, %eax; jmp stepped")
	FUNCTION("shape_locked", "lock incl (%rdi); ret")
	FUNCTION("joiner", ".cfi_startproc; jmp .Ljoined; .cfi_endproc")
	FUNCTION("shape_joined", "xor %eax, %eax; .Ljoined: push %rbx; pop %rbx; ret"));
/* clang-format on */
void shape_cloned(int), shape_loop_first(int), shape_loop_second(int), shape_loop_later(int);
void stepped(void), joiner(void), shape_joined(void), shape_locked(int *);
int shape_vector(float), shape_vector_open(float);
void shape_clone(int) __asm__("shape_cloned.isra.0");

__attribute__((used)) static void (*choose(void))(void)
{
	return stepped;
}

void chosen(void) __attribute__((ifunc("choose")));

static void *work(void *unused)
{
	for (int i = 0; i < N_EACH; i++)
		often();
	for (int i = 0; i < 25; i++) {
		chosen();
		only_inlined();
		also_inlined();
		pointer();
		shape_cloned(1);
		shape_clone(1);
		shape_loop_first(7);
		shape_loop_second(7);
		shape_loop_later(7);
		joiner();
		shape_joined();
		shape_locked(&(int){0});
		if (__builtin_cpu_supports("avx") &&
		    (shape_vector(1) != BITS_OF_ONE || shape_vector_open(1) != BITS_OF_ONE))
			abort();
	}
	return NULL;
}

static void work_in_threads(void)
{
	pthread_t threads[N_WORKERS];
	for (int i = 0; i < N_WORKERS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < N_WORKERS; i++)
		pthread_join(threads[i], NULL);
}

static void work_in_children(void)
{
	for (int i = 0; i < N_WORKERS; i++)
		if (fork() == 0) {
			wait_for_go();
			_exit(work(NULL) != NULL);
		}
	while (wait(NULL) > 0)
		;
}

static void *go_on_alone(void *unused)
{
	wait_for_go();
	work_in_threads();
	exit(0);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	if (strcmp(mode, "workers") == 0)
		work_in_children();
	if (strcmp(mode, "headless") == 0) {
		pthread_create(&(pthread_t){0}, NULL, go_on_alone, NULL);
		pthread_exit(NULL);
	}
	wait_for_go();
	if (strcmp(mode, "threads") == 0)
		work_in_threads();
	if (strcmp(mode, "forks") == 0)
		work_in_children();
	for (int i = 0; i < 200 && strcmp(mode, "slow") == 0; i++)
		slow_outer();
	while (strcmp(mode, "forever") == 0)
		stepped();
	return 0;
}
