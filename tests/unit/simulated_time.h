/* A simulated clock, with alarms that ring by it. A program that includes this, once, defines the
 * functions of base/clock.c and service/loop/alarm.c, so the linker leaves the real ones out. */
#pragma once

#include <glib.h>

#include "base/clock.h"
#include "service/loop/alarm.h"

#define MS NSEC_PER_MSEC

static struct {
	uint64_t now_ns;        /* The monotonic clock. */
	int64_t wall_offset_ns; /* A test sets the wall clock by changing this. */
	GList *alarms;          /* The next to ring is first. */
} simulated;

struct pending_alarm {
	struct alarm *alarm;
	uint64_t time_ns;
};

void clock_set_offsets(struct clock_offsets offsets)
{
}

int64_t clock_offset_ns(clockid_t clock)
{
	return 0;
}

uint64_t clock_ns(clockid_t clock)
{
	return simulated.now_ns + (clock == CLOCK_REALTIME ? simulated.wall_offset_ns : 0);
}

int64_t clock_lead_ns(clockid_t clock, clockid_t steady)
{
	return (int64_t)(clock_ns(clock) - clock_ns(steady));
}

static int compare_alarms(const void *a, const void *b)
{
	const struct pending_alarm *x = a, *y = b;
	return x->time_ns < y->time_ns ? -1 : 1;
}

void alarm_clear(struct alarm *a)
{
	simulated.alarms = g_list_remove(simulated.alarms, a->source);
	g_free(g_steal_pointer(&a->source));
}

void alarm_set(struct alarm *a, uint64_t time_ns)
{
	alarm_clear(a);
	a->source = g_memdup2(&(struct pending_alarm){a, time_ns}, sizeof(struct pending_alarm));
	simulated.alarms = g_list_insert_sorted(simulated.alarms, a->source, compare_alarms);
}

void alarm_set_in(struct alarm *a, uint64_t delay_ns)
{
	alarm_set(a, simulated.now_ns + delay_ns);
}

/* Lets time pass, and rings each alarm when it is due. To hold the daemon up, add to
 * simulated.now_ns. */
static void pass(uint64_t length_ns)
{
	uint64_t end_ns = simulated.now_ns + length_ns;
	while (simulated.alarms) {
		struct pending_alarm next = *(struct pending_alarm *)simulated.alarms->data;
		if (next.time_ns > end_ns)
			break;
		simulated.now_ns = MAX(simulated.now_ns, next.time_ns);
		/* As with a real alarm, `source` stays set after it has rung. */
		simulated.alarms = g_list_delete_link(simulated.alarms, simulated.alarms);
		next.alarm->ring(next.alarm->context);
	}
	simulated.now_ns = end_ns;
}
