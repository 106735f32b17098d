/* by_line CPU_SECONDS: a known split by function, by line and by thread. The main thread spends
 * 50% of all CPU time on one line of `two_lines` and 20% on the other, and 10% deep in `descend`;
 * the thread "helper" spends 20% in `aside`. */
#include <pthread.h>

#include "workload.h"

#define ROUND_S 0.0531

/* A macro, so that its time is that of the line where it stands. */
#define SPIN_UNTIL(cpu_s)                                         \
	while (thread_cpu_s() < (cpu_s))                          \
		for (unsigned long i = 0, x = 1; i < 200000; i++) \
	__asm__ volatile("imul %0, %0" : "+r"(x))

static FRAME void two_lines(double start_s)
{
	SPIN_UNTIL(start_s + 0.5 * ROUND_S); /* fifty */
	SPIN_UNTIL(start_s + 0.7 * ROUND_S); /* twenty */
}

static FRAME void descend(double start_s, int depth)
{
	if (depth)
		descend(start_s, depth - 1); /* again */
	else
		SPIN_UNTIL(start_s + 0.8 * ROUND_S); /* ten */
}

static FRAME void *aside(void *cpu_s)
{
	pthread_setname_np(pthread_self(), "helper");
	SPIN_UNTIL(0.2 * *(double *)cpu_s); /* apart */
	return NULL;
}

int main(int argc, char **argv)
{
	double cpu_s = seconds_argument(argc, argv);
	pthread_t helper;
	if (pthread_create(&helper, NULL, aside, &cpu_s) != 0)
		return 1;
	while (thread_cpu_s() < 0.8 * cpu_s) {
		double start_s = thread_cpu_s();
		two_lines(start_s); /* first call */
		descend(start_s, 20);
	}
	return pthread_join(helper, NULL);
}
