/* The rate of one CPU's timer in a beat (daemon/kernel/timer/beat.h). The daemon sets the timer by
 * it, and BPF works out from it how many of that CPU's ticks to drop. */
#pragma once

#include "bpf/shared/thinning_step.h"

/* Rates are in fixed point: this is 1 Hz. */
#define BEAT_HZ 0x10000ULL
/* The rates lie in a range that is a whole number of hertz wide, so that from one second to the
 * next the ticks shift by any fraction of a period with equal probability. */
#define BEAT_SPREAD_HZ 2
/* 2^32 divided by the golden ratio. Its multiples are spread evenly however many there are, and
 * consecutive ones lie far apart. */
#define BEAT_STEP 0x9e3779b9U

struct beat_rates {
	__u64 lowest; /* The bottom of the range, less the ticks that a change of beat loses. */
	__u32 turn;   /* Where in the range CPU 0 is, in parts of 2^32. */
};

/* Returns how far this CPU's rate is above the bottom of the range. */
SHARED_INLINE __u64 beat_rate_excess(const struct beat_rates *r, __u32 cpu)
{
	return (__u32)(r->turn + cpu * BEAT_STEP) * (BEAT_SPREAD_HZ * BEAT_HZ) >> 32;
}

/* Returns the share of this CPU's ticks to keep, in parts of THINNING_ONE. */
SHARED_INLINE __u32 beat_rate_kept(const struct beat_rates *r, __u32 cpu, __u32 frequency_hz)
{
	__u64 rate = r->lowest + beat_rate_excess(r, cpu);
	return (BEAT_HZ * THINNING_ONE * frequency_hz + rate / 2) / rate;
}
