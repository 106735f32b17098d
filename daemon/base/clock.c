#include "base/clock.h"

static struct clock_offsets own_offsets;

void clock_set_offsets(struct clock_offsets offsets)
{
	own_offsets = offsets;
}

int64_t clock_offset_ns(clockid_t clock)
{
	if (clock == CLOCK_MONOTONIC)
		return own_offsets.monotonic_ns;
	return clock == CLOCK_BOOTTIME ? own_offsets.boottime_ns : 0;
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec t;
	if (clock_gettime(clock, &t) < 0)
		return 0;
	return (uint64_t)timespec_ns(t) - (uint64_t)clock_offset_ns(clock);
}

int64_t clock_lead_ns(clockid_t clock, clockid_t steady)
{
	/* Being preempted between the two readings would look like a step of the clock, so retry
	 * until they are close together. */
	for (;;) {
		uint64_t before_ns = clock_ns(steady), time_ns = clock_ns(clock);
		if (clock_ns(steady) - before_ns <= NSEC_PER_MSEC)
			return (int64_t)(time_ns - before_ns);
	}
}
