/* An alarm is a one-shot timer of the event loop, on the monotonic clock. An alarm set for time 0
 * is due at once, which defers a call until the current handler has returned. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-event.h>

/* A callback for the end of an asynchronous operation. It runs on the event loop's thread. */
typedef void done_fn(void *context);

struct alarm {
	sd_event *event;
	done_fn *ring;
	void *context;
	bool goes_first; /* Run before the other event sources that are ready. */
	sd_event_source *source;
};

/* The struct must not move while the alarm is set. Setting it again replaces the time. */
void alarm_set(struct alarm *a, uint64_t time_ns);
void alarm_set_in(struct alarm *a, uint64_t delay_ns);
void alarm_clear(struct alarm *a);
