/* tenant WEIGHT ROUNDS [ROUND_MS [at-once]]: one of several loads whose shares of the CPU are
 * known. After SIGUSR1 it spins in weight_WEIGHT for WEIGHT x 10 ms in each round. The rounds of
 * all tenants are equally long, so whatever slows the machine meets them all alike. It then rests
 * until SIGTERM, so that its cgroup can still be read. Its name says how far it is, in whatever
 * container it runs: ready-WEIGHT, and later done-WEIGHT. With at-once it waits for neither signal.
 */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "../workload.h"

#define MAX_REST_S 2400

#define SPINNER(name)                        \
	static FRAME void name(double cpu_s) \
	{                                    \
		spin_until(cpu_s);           \
	}
SPINNER(weight_1)
SPINNER(weight_2)
SPINNER(weight_3)
SPINNER(weight_4)

static int rest(const char *state, long weight)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	char name[32];
	snprintf(name, sizeof(name), "%s-%ld", state, weight);
	prctl(PR_SET_NAME, name);
	return sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = MAX_REST_S});
}

int main(int argc, char **argv)
{
	static void (*const spinners[])(double) = {weight_1, weight_2, weight_3, weight_4};
	long weight = argc >= 3 ? strtol(argv[1], NULL, 10) : 0;
	if (weight < 1 || weight > 4)
		return 2;
	bool waits = argc < 5;
	if (waits && rest("ready", weight) != SIGUSR1)
		return 0;

	long round_ns = 1000000 * (argc > 3 ? strtol(argv[3], NULL, 10) : 150);
	struct timespec next;
	clock_gettime(CLOCK_MONOTONIC, &next);
	double cpu_s = thread_cpu_s();
	for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
		spinners[weight - 1](cpu_s += (double)weight * 0.01);
		next.tv_sec += (next.tv_nsec + round_ns) / 1000000000;
		next.tv_nsec = (next.tv_nsec + round_ns) % 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	if (waits)
		rest("done", weight);
	return 0;
}
