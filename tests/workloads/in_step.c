/* in_step SECONDS PERIOD_US: spends the first 30% of each period of the clock in early(), and the
 * rest in late(). */
#include "workload.h"

static long phase_percent(long period_ns)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000000000 + now.tv_nsec) % period_ns * 100 / period_ns;
}

static FRAME void early(long period_ns)
{
	while (phase_percent(period_ns) < 30)
		;
}

static FRAME void late(long period_ns)
{
	while (phase_percent(period_ns) >= 30)
		;
}

int main(int argc, char **argv)
{
	double cpu_s = seconds_argument(argc, argv);
	long period_ns = (long)(seconds_argument(argc - 1, argv + 1) * 1000);
	wait_for_go();
	while (thread_cpu_s() < cpu_s) {
		early(period_ns);
		late(period_ns);
	}
	return 0;
}
