#include "service/loop/alarm.h"

#include <glib.h>

#include "base/clock.h"

static int on_time(sd_event_source *source, uint64_t time_us, void *alarm)
{
	struct alarm *a = alarm;
	a->ring(a->context);
	return 0;
}

void alarm_set(struct alarm *a, uint64_t time_ns)
{
	/* `time_ns` is on the host's clock, but the timer runs on the clock of our time namespace,
	 * where a time in the past may be negative. */
	uint64_t local_ns;
	if (__builtin_add_overflow(time_ns, clock_offset_ns(CLOCK_MONOTONIC), &local_ns))
		local_ns = 0;
	uint64_t time_us = local_ns / NSEC_PER_USEC + 1;
	alarm_clear(a);
	int r = sd_event_add_time(a->event, &a->source, CLOCK_MONOTONIC, time_us, 1, on_time, a);
	if (r < 0)
		g_error("Cannot set a timer: %s", g_strerror(-r));
	if (a->goes_first)
		sd_event_source_set_priority(a->source, SD_EVENT_PRIORITY_IMPORTANT);
}

void alarm_set_in(struct alarm *a, uint64_t delay_ns)
{
	alarm_set(a, clock_ns(CLOCK_MONOTONIC) + delay_ns);
}

void alarm_clear(struct alarm *a)
{
	a->source = sd_event_source_disable_unref(a->source);
}
