/* split CPU_SECONDS: spends 60, 30 and 10 percent of its CPU time in three functions. */
#include "workload.h"

#define ROUND_S 0.0731

static FRAME void sixty(double start_s)
{
	spin_until(start_s + 0.6 * ROUND_S);
}

static FRAME void thirty(double start_s)
{
	spin_until(start_s + 0.9 * ROUND_S);
}

static FRAME void ten(double start_s)
{
	spin_until(start_s + ROUND_S);
}

int main(int argc, char **argv)
{
	double cpu_s = seconds_argument(argc, argv);
	wait_for_go();
	while (thread_cpu_s() < cpu_s) {
		double start_s = thread_cpu_s();
		sixty(start_s);
		thirty(start_s);
		ten(start_s);
	}
	return 0;
}
