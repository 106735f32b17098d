#include "kernel/timer/beat.h"

#include <glib.h>

#include "base/clock.h"
#include "bpf/shared/thinning_step.h"

/* The rate is drawn from a range that is a whole number of hertz wide, so that from one second to
 * the next the ticks shift by any fraction of a period with equal probability. */
#define SPREAD_HZ 2
#define MIN_MEAN_LENGTH_S 4.0
#define MAX_INTERRUPTS_PER_S 8.0

/* Returns the lowest rate for a frequency. For 99 or 999 Hz it is above the round 100 or 1000 Hz at
 * which programs' own loops tend to run. */
static double min_hz(unsigned frequency_hz)
{
	return frequency_hz * 1.005 + 1.5;
}

unsigned beat_max_hz(unsigned frequency_hz)
{
	return (unsigned)min_hz(frequency_hz) + SPREAD_HZ + 1;
}

struct beat beat_draw(unsigned frequency_hz, unsigned n_cpus)
{
	double rate_hz = min_hz(frequency_hz) + g_random_double_range(0, SPREAD_HZ);
	double mean_length_s = MAX(MIN_MEAN_LENGTH_S, n_cpus / MAX_INTERRUPTS_PER_S);
	/* Setting a new period restarts the timer, which loses half a tick on average. A beat's
	 * length is random so that this gap cannot alias with a workload either. */
	double ticks_per_s = rate_hz - 0.5 / mean_length_s;
	return (struct beat){
		.period_ns = (uint64_t)(NSEC_PER_SEC / rate_hz + 0.5),
		.ticks_kept = (uint32_t)(THINNING_ONE * (frequency_hz / ticks_per_s) + 0.5),
		.length_ns =
			(uint64_t)(NSEC_PER_SEC * mean_length_s * g_random_double_range(0.5, 1.5)),
	};
}
