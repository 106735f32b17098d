/* ping_pong CPU CPU: two processes, one on each CPU, that pass a byte to and fro through pipes. For
 * each number on its input it makes that many round trips, and prints the nanoseconds that one
 * took: first by the clock, and then in the CPU time of the first process. */
#include <sched.h>
#include <stdio.h>

#include "../workload.h"

static void pin(const char *cpu)
{
	cpu_set_t cpus = {0};
	CPU_SET(strtol(cpu, NULL, 10), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		exit(1);
}

static double now_s(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

FRAME static void pong(int in, int out)
{
	for (char byte; read(in, &byte, 1) == 1 && write(out, &byte, 1) == 1;)
		;
}

FRAME static void ping(int in, int out, long n)
{
	for (char byte = 0; n-- > 0 && write(out, &byte, 1) == 1 && read(in, &byte, 1) == 1;)
		;
}

int main(int argc, char **argv)
{
	int there[2], back[2];
	if (argc != 3 || pipe(there) < 0 || pipe(back) < 0)
		return 2;
	if (fork() == 0) {
		close(there[1]);
		pin(argv[2]);
		pong(there[0], back[1]);
		return 0;
	}
	pin(argv[1]);
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		long n = strtol(line, NULL, 10);
		double start_s = now_s(), start_cpu_s = thread_cpu_s();
		ping(back[0], there[1], n);
		printf("%f %f\n", (now_s() - start_s) / (double)n * 1e9,
		       (thread_cpu_s() - start_cpu_s) / (double)n * 1e9);
		fflush(stdout);
	}
	return 0;
}
