/* A cpu-clock event on each CPU that runs the sampling program. Events on a process instead would
 * double the cost of its context switches. */
#pragma once

#include "kernel/cpus.h"
#include "kernel/program.h"

struct timers;

int timers_open(struct program *program, const struct cpus *cpus, unsigned frequency_hz,
		struct timers **ret);
void timers_free(struct timers *t);
DEFINE_AUTO_FREE(timers)

int timers_set_frequency(struct timers *t, unsigned frequency_hz);

/* One such event, not yet running. Returns the descriptor. */
int timers_open_one(int cpu, unsigned frequency_hz);
