/* Where slots end. Boundaries follow the monotonic clock, and are placed so that their labels are
 * whole multiples of the duration: the slot of 03:12:07 holds that second. */
#pragma once

#include <stdint.h>

struct slot_clock {
	uint64_t duration_ns;
	int64_t wall_offset_ns; /* The wall clock less the monotonic one. */
};

/* Takes a reading of both clocks. The offset changes only when the wall clock was set or the host
 * was suspended, so that the error of a reading never shows in a label. */
void slot_clock_sync(struct slot_clock *c, uint64_t now_ns, int64_t wall_ns);

/* The last boundary at or before the time, and the first after it. */
uint64_t slot_clock_previous(const struct slot_clock *c, uint64_t time_ns);
uint64_t slot_clock_next(const struct slot_clock *c, uint64_t time_ns);

int64_t slot_clock_label(const struct slot_clock *c, uint64_t time_ns);
