/* Decides where slots end. Boundaries follow the monotonic clock, but are placed so that their
 * labels (their wall-clock times) are whole multiples of the slot duration. The slot labelled
 * 03:12:07 thus holds exactly that second. */
#pragma once

#include <stdint.h>

struct slot_clock {
	uint64_t duration_ns;
	int64_t wall_offset_ns; /* The wall clock minus the monotonic clock. */
};

/* Updates the offset from a reading of both clocks. The offset changes only when the wall clock was
 * set or the host was suspended, so that the jitter of a reading never shows in a label. */
void slot_clock_sync(struct slot_clock *c, uint64_t now_ns, int64_t wall_ns);

/* These return the last boundary at or before `time_ns`, and the first boundary after it. */
uint64_t slot_clock_previous(const struct slot_clock *c, uint64_t time_ns);
uint64_t slot_clock_next(const struct slot_clock *c, uint64_t time_ns);

/* Converts a monotonic time to wall-clock time. */
int64_t slot_clock_label(const struct slot_clock *c, uint64_t time_ns);
