/* wander CPU_SECONDS: stacks that never repeat. Each is 200 calls of left() and right(). */
#include "workload.h"

#define DEPTH 200

typedef void step_fn(int n_left);
static step_fn left, right;
static step_fn *const steps[] = {left, right};

static inline __attribute__((always_inline)) void step(int n_left)
{
	if (n_left == 0)
		spin_until(0);
	else
		steps[random() & 1](n_left - 1);
}

static FRAME void left(int n_left)
{
	step(n_left);
}

static FRAME void right(int n_left)
{
	step(n_left);
}

int main(int argc, char **argv)
{
	double cpu_s = seconds_argument(argc, argv);
	srandom(getpid());
	wait_for_go();
	while (thread_cpu_s() < cpu_s)
		step(DEPTH);
	return 0;
}
