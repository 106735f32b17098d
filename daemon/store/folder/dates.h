/* Works out the ages and the true dates of a target's slots, even if the wall clock has been set or
 * the host rebooted since they were recorded.
 *
 * A slot is dated by the wall clock, which can jump. Ages are measured on the "steady clock"
 * instead. That is CLOCK_BOOTTIME of the current boot, extended backwards to cover earlier boots.
 * The "offset" is the wall clock minus the steady clock. It stays the same until the clock is set
 * or the host reboots. A "stretch" is a run of slots that share one offset, and a short list of
 * stretches is enough to convert every date. */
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

/* What separates a stretch from the one before it. These values are stored on disk. */
enum dates_break {
	DATES_STEP, /* The clock was set. */
	/* Time passed that only the wall clock measured, and it is not counted yet. */
	DATES_DOWNTIME_UNSURE,
	/* The same, but the downtime is trusted and adds to the age of earlier slots. */
	DATES_DOWNTIME_COUNTED,
	N_DATES_BREAKS,
};

struct dates_stretch {
	uint64_t first_slot; /* The stretch is empty if the next one has the same first slot. */
	/* When the stretch began on the steady clock, and the offset during it. */
	int64_t start_ns, offset_ns;
	enum dates_break after;
	int64_t downtime_ns; /* Set only for DATES_DOWNTIME_COUNTED. */

	/* dates_judge() derives these two: the offset that the stretch should have had, and the
	 * total downtime that is counted after it. */
	int64_t true_offset_ns;
	int64_t later_downtime_ns;
};

struct dates {
	GArray *stretches;        /* struct dates_stretch, oldest first. */
	struct clock_reading now; /* The latest reading. Its boot_id is "" before the first. */
	/* The steady time at which the list was last saved. */
	int64_t saved_ns;
	bool changed; /* The list has changed since it was last saved. */
};

struct dates *dates_new(void);
void dates_free(struct dates *d);
DEFINE_AUTO_FREE(dates)

static inline struct dates_stretch *dates_stretch(const struct dates *d, guint index)
{
	return &g_array_index(d->stretches, struct dates_stretch, index);
}

/* Reads the list from a target's folder. It is empty if the file is missing or cannot be read. */
struct dates *dates_read(int dir_fd);
/* Writes the list to the target's folder, and syncs it. */
int dates_save(struct dates *d, int dir_fd);

/* Updates the list for a new reading of the clocks, which may show a step or a reboot. All slots so
 * far are below `next_slot`. */
void dates_set_time(struct dates *d, const struct clock_reading *now, uint64_t next_slot);
/* Initialises an empty list for a history that has slots but no saved list. The slots' own dates
 * are trusted up to `seen_wall_ns`, when the history last changed. The time since is downtime. */
void dates_adopt(struct dates *d, int64_t seen_wall_ns, uint64_t next_slot);
/* Notes a new slot, and starts a stretch if the offset has changed. Slots must come in order. */
void dates_note_slot(struct dates *d, uint64_t number, int64_t start_wall_ns, int64_t offset_ns);
/* Recomputes every stretch's true offset and later downtime. Call it after changing the list. */
void dates_judge(struct dates *d);

/* Converts a wall-clock time in slot `number` to the steady clock. If the list is empty, the time
 * is returned unchanged. */
int64_t dates_steady_ns(const struct dates *d, uint64_t number, int64_t wall_ns);
/* Returns what must be added to the slot's date to correct it, which is 0 unless the date is
 * false. */
int64_t dates_correction_ns(const struct dates *d, uint64_t number);
/* Returns how far corrected dates can be out of order: the most by which a slot's date may exceed
 * that of a later slot. */
int64_t dates_disorder_ns(const struct dates *d);
