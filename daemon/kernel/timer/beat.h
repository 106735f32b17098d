/* Chooses the timers' periods and how long to keep them. One such choice is called a beat.
 *
 * A timer with a fixed period aliases with periodic work. If a job's period is a multiple of the
 * timer's, the job is sampled either always or never: at 99 Hz, that is any job that runs once a
 * second. No period is safe from every job, and the kernel cannot vary it from tick to tick. So the
 * period is drawn at random, and drawn again every few seconds. It is always a little too short,
 * and BPF drops the surplus ticks (bpf/select/thinning.h), so the number of samples does not depend
 * on the draw.
 *
 * No two CPUs have the same period, or their ticks would keep coming a few microseconds apart. An
 * interrupt holds up the thread on one CPU, a thread on the other runs out of work from it, and the
 * second tick sees just that. A server with a local client would lose a third of its samples, and
 * some of its functions far more. With different periods, the ticks pass each other.
 *
 * Setting a new period interrupts each CPU. So a beat lasts longer the more CPUs there are, and the
 * daemon causes no more of these interrupts on a large host than on a small one. */
#pragma once

#include <stdint.h>

#include "bpf/shared/beat_rate.h"

struct beat {
	unsigned frequency_hz;
	struct beat_rates rates; /* For BPF. */
	uint64_t length_ns;
};

/* Draws a beat for that sampling frequency, with GLib's random number generator. */
struct beat beat_draw(unsigned frequency_hz, unsigned n_cpus);
uint64_t beat_period_ns(const struct beat *beat, int cpu);
/* Returns an upper bound on the tick rate of any beat for that frequency. */
unsigned beat_max_hz(unsigned frequency_hz);
