/* busy CPU_SECONDS [PAUSE_MS]: spins in main;serve;HOT, resting for PAUSE_MS after every 10 ms. */
#include "workload.h"

#ifndef HOT
#define HOT hot
#endif

static FRAME void HOT(void)
{
	spin_until(thread_cpu_s() + 0.01);
}

static FRAME void serve(double cpu_s, long pause_ms)
{
	while (thread_cpu_s() < cpu_s) {
		HOT();
		if (pause_ms > 0)
			usleep(pause_ms * 1000);
	}
}

int main(int argc, char **argv)
{
	wait_for_go();
	serve(seconds_argument(argc, argv), argc > 2 ? strtol(argv[2], NULL, 10) : 0);
	return 0;
}
