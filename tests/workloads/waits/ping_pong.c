/* ping_pong CPU CPU: two processes, one on each CPU, that pass a byte to and fro through pipes. For
 * each number on its input it plays that many rallies of 100 round trips. After each it passes the
 * byte to itself as often, which takes no switch and so shows how fast the machine is just then. It
 * prints the nanoseconds that a round trip took, and those of such a pass. */
#include <sched.h>
#include <stdio.h>

#include "../workload.h"

#define RALLY 100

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

/* Returns the seconds that it took. */
FRAME static double ping(int in, int out)
{
	double start_s = now_s();
	char byte = 0;
	for (int i = 0; i < RALLY; i++)
		if (write(out, &byte, 1) != 1 || read(in, &byte, 1) != 1)
			exit(1);
	return now_s() - start_s;
}

int main(int argc, char **argv)
{
	int there[2], back[2], own[2];
	if (argc != 3 || pipe(there) < 0 || pipe(back) < 0 || pipe(own) < 0)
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
		double game_s = 0, alone_s = 0;
		for (long i = 0; i < n; i++) {
			game_s += ping(back[0], there[1]);
			alone_s += ping(own[0], own[1]);
		}
		double scale = 1e9 / RALLY / (double)n;
		printf("%f %f\n", game_s * scale, alone_s * scale);
		fflush(stdout);
	}
	return 0;
}
