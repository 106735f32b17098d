/* Chooses the timers' period and how long to keep it. One such choice is called a beat.
 *
 * A timer with a fixed period aliases with periodic work. If a job's period is a multiple of the
 * timer's, the job is sampled either always or never: at 99 Hz, that is any job that runs once a
 * second. No period is safe from every job, and the kernel cannot vary it from tick to tick. So the
 * period is drawn at random, and drawn again every few seconds. It is always a little too short,
 * and BPF drops the surplus ticks (bpf/select/thinning.h), so the number of samples does not depend
 * on the draw.
 *
 * Setting a new period interrupts each CPU. So a beat lasts longer the more CPUs there are, and the
 * daemon causes no more of these interrupts on a large host than on a small one. */
#pragma once

#include <stdint.h>

struct beat {
	uint64_t period_ns;
	uint32_t ticks_kept; /* The share of ticks to keep, in parts of THINNING_ONE. */
	uint64_t length_ns;
};

/* Draws a beat for that sampling frequency, with GLib's random number generator. */
struct beat beat_draw(unsigned frequency_hz, unsigned n_cpus);
/* Returns an upper bound on the tick rate of any beat for that frequency. */
unsigned beat_max_hz(unsigned frequency_hz);
