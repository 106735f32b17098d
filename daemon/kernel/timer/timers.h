/* The sampling timers: one cpu-clock perf event on each CPU, which runs the sampling program.
 * Events on the profiled process instead would double the cost of its context switches. */
#pragma once

#include "kernel/cpu/cpus.h"
#include "kernel/program.h"
#include "kernel/timer/beat.h"
#include "kernel/timer/isolation.h"

struct timers;

/* Opens a timer on each online CPU. None of them runs until timers_run() is called. */
int timers_open(struct program *program, const struct cpus *cpus, struct beat beat,
		struct timers **ret);
void timers_free(struct timers *t);
DEFINE_AUTO_FREE(timers)

/* Stops the timers of the CPUs that are to be left alone, and starts all others. */
int timers_run(struct timers *t, const struct isolation *isolation);
/* Changes the periods. This interrupts each CPU whose timer is running, and that CPU's next tick
 * comes a whole period later. */
int timers_set_beat(struct timers *t, struct beat beat);

/* Opens one disabled cpu-clock event, with no program attached. Returns the descriptor. */
int timers_open_one(int cpu, uint64_t period_ns);
