/* A cpu-clock event on each CPU that runs the sampling program. Events on a process instead would
 * double the cost of its context switches. */
#pragma once

#include "kernel/host/cpus.h"
#include "kernel/program.h"
#include "kernel/timer/isolation.h"

struct timers;

/* None of them runs yet. */
int timers_open(struct program *program, const struct cpus *cpus, uint64_t period_ns,
		struct timers **ret);
void timers_free(struct timers *t);
DEFINE_AUTO_FREE(timers)

/* Stops those of the CPUs that are to be left alone, and starts all others. */
int timers_run(struct timers *t, const struct isolation *isolation);
/* Interrupts each CPU whose timer runs. Its next tick then comes a whole period later. */
int timers_set_period(struct timers *t, uint64_t period_ns);

/* One such event, not yet running. Returns the descriptor. */
int timers_open_one(int cpu, uint64_t period_ns);
