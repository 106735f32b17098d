/* Tells the age of a target's slots, and their true dates, whatever the wall clock has done.
 *
 * A slot is dated by the wall clock, which can be set. Ages are told by the steady clock:
 * CLOCK_BOOTTIME of the present boot, on which earlier boots are negative. The wall clock less the
 * steady one is the offset. It stays the same until the clock is set or the host reboots, so a
 * short list of stretches of slots, each with its offset, converts every date. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

#define DATES_MAX_STRETCHES 256

struct clock_reading {
	char boot_id[40];
	int64_t steady_ns;
	int64_t offset_ns;
};

/* What lies between a stretch and the one before. The values are stored. */
enum dates_break {
	DATES_STEP,            /* The clock was set. */
	DATES_DOWNTIME_UNSURE, /* Time passed that only the wall clock can tell. */
	DATES_DOWNTIME_COUNTED,
	N_DATES_BREAKS,
};

struct dates_stretch {
	uint64_t first_slot; /* It has no slots if the next stretch has the same. */
	int64_t start_ns, offset_ns;
	enum dates_break after;
	int64_t downtime_ns; /* If that is counted. */

	/* These two follow from the list, by dates_judge(). */
	int64_t true_offset_ns;
	int64_t later_downtime_ns;
};

struct dates {
	GArray *stretches;        /* struct dates_stretch, oldest first. */
	struct clock_reading now; /* The latest. Its boot_id is "" before the first. */
	int64_t saved_ns;
	bool changed; /* Since it was saved. */
};

struct dates *dates_new(void);
void dates_free(struct dates *d);
DEFINE_AUTO_FREE(dates)

static inline struct dates_stretch *dates_stretch(const struct dates *d, guint index)
{
	return &g_array_index(d->stretches, struct dates_stretch, index);
}

/* From a target's folder. The list is empty if the file is missing or cannot be read. */
struct dates *dates_read(int dir_fd);
/* Writes the file, durably. */
int dates_save(struct dates *d, int dir_fd);

/* Takes a reading of the clocks. All slots so far are below `next_slot`. */
void dates_set_time(struct dates *d, const struct clock_reading *now, uint64_t next_slot);
/* Starts an empty list for slots of which only the dates are known. The wall clock is believed up
 * to `seen_wall_ns`, when the history was last changed; what has passed since is downtime. */
void dates_adopt(struct dates *d, int64_t seen_wall_ns, uint64_t next_slot);
/* Slots are noted in order. */
void dates_note_slot(struct dates *d, uint64_t number, int64_t start_wall_ns, int64_t offset_ns);
/* After a change to the list. */
void dates_judge(struct dates *d);

/* The steady time of a date in that slot. With an empty list it is the date. */
int64_t dates_steady_ns(const struct dates *d, uint64_t number, int64_t wall_ns);
/* What must be added to that slot's date: 0 unless the date is false. */
int64_t dates_correction_ns(const struct dates *d, uint64_t number);
/* The most by which a corrected date may be later than that of a later slot. */
int64_t dates_disorder_ns(const struct dates *d);
