/* Preloaded into any program, this holds it at arbitrary instructions: first running, in a signal
 * handler, for a profiler to see; then stopped, for a debugger. */
#include <signal.h>
#include <sys/time.h>

#include "../workload.h"

#define RUN_US 5000
#define PARKED_S 0.004

static void arm(void)
{
	setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = RUN_US}, NULL);
}

/* NOLINTBEGIN(bugprone-signal-handler): it only reads the clock and makes system calls. */
FRAME static void parked(int number)
{
	spin_until(thread_cpu_s() + PARKED_S);
	raise(SIGSTOP);
	arm();
}
/* NOLINTEND(bugprone-signal-handler) */

__attribute__((constructor)) static void start(void)
{
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = parked, .sa_flags = SA_RESTART}, NULL);
	arm();
}
