/* many_stacks CPU_SECONDS: spends an equal time in each of N_PATHS stacks. A stack spells its
 * number in calls of zero() and one(), the lowest bit first. */
#include "workload.h"

#define N_PATHS 24000
#define N_BITS 15

typedef void step_fn(unsigned path, int n_left, double until_s);
static step_fn zero, one;
static step_fn *const steps[] = {zero, one};

static FRAME void leaf(double until_s)
{
	spin_until(until_s);
}

static inline __attribute__((always_inline)) void step(unsigned path, int n_left, double until_s)
{
	if (n_left == 0)
		leaf(until_s);
	else
		steps[path & 1](path >> 1, n_left - 1, until_s);
}

static FRAME void zero(unsigned path, int n_left, double until_s)
{
	step(path, n_left, until_s);
}

static FRAME void one(unsigned path, int n_left, double until_s)
{
	step(path, n_left, until_s);
}

int main(int argc, char **argv)
{
	double each_s = seconds_argument(argc, argv) / N_PATHS;
	wait_for_go();
	for (unsigned path = 0; path < N_PATHS; path++)
		step(path, N_BITS, thread_cpu_s() + each_s);
	return 0;
}
