#include "kernel/timer/beat.h"

#include <glib.h>

#include "base/clock.h"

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
	return (unsigned)min_hz(frequency_hz) + BEAT_SPREAD_HZ + 1;
}

struct beat beat_draw(unsigned frequency_hz, unsigned n_cpus)
{
	double mean_length_s = MAX(MIN_MEAN_LENGTH_S, n_cpus / MAX_INTERRUPTS_PER_S);
	/* Setting a new period restarts the timer, which loses half a tick on average. A beat's
	 * length is random so that this gap cannot alias with a workload either. */
	double ticks_per_s = min_hz(frequency_hz) - 0.5 / mean_length_s;
	struct beat beat = {frequency_hz, {(uint64_t)(ticks_per_s * BEAT_HZ), g_random_int()}};
	beat.length_ns = (uint64_t)(NSEC_PER_SEC * mean_length_s * g_random_double_range(0.5, 1.5));
	return beat;
}

uint64_t beat_period_ns(const struct beat *beat, int cpu)
{
	double excess_hz = (double)beat_rate_excess(&beat->rates, cpu) / BEAT_HZ;
	return (uint64_t)(NSEC_PER_SEC / (min_hz(beat->frequency_hz) + excess_hz) + 0.5);
}
