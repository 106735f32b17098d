/* A one-shot timer of the event loop, on the monotonic clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-event.h>

/* The end of something that took time. It is called on the event loop's thread. */
typedef void done_fn(void *context);

struct alarm {
	sd_event *event;
	done_fn *ring;
	void *context;
	bool goes_first; /* Of all that is ready when it rings. */
	sd_event_source *source;
};

/* The struct must not move while it is set. Setting it again replaces the time. */
void alarm_set(struct alarm *a, uint64_t time_ns);
void alarm_set_in(struct alarm *a, uint64_t delay_ns);
void alarm_clear(struct alarm *a);
