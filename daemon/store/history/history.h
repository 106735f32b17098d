/* The writer's side of root_path: adds slots, packs and pins them, and applies retention.
 * Every call blocks on the disk, and one thread at a time may call. A `now_ns` is on the steady
 * clock of store/folder/dates.h. */
#pragma once

#include "store/folder/dates.h"
#include "store/folder/pins.h"
#include "store/pack/pack.h"

/* A limit of 0 is no limit. */
struct history_limits {
	uint64_t max_age_ns;
	uint64_t max_bytes;
	/* Of the file system; the larger of the two holds. */
	uint64_t min_free_bytes;
	double min_free_share;
	/* Only over all targets. What is pinned counts towards this, and not towards max_bytes. */
	uint64_t max_pinned_bytes;
	/* Only over all targets. Want of free space takes no history below this size. */
	uint64_t min_bytes;
};

/* How the file system stood when retention was last applied. */
struct history_room {
	uint64_t free_bytes;
	uint64_t wanted_bytes;    /* The largest min_free, of any target or over all. */
	uint64_t n_slots_removed; /* For want of free space, since the history was opened. */
};

static inline bool history_room_is_short(const struct history_room *room)
{
	return room->free_bytes < room->wanted_bytes;
}

struct history_extent {
	bool has_slots;
	uint64_t first_slot, last_slot;
	uint64_t next_slot;   /* Above every number used since the last reset. */
	uint64_t next_stored; /* Above every number that is known to have reached the disk. */
	uint64_t disk_bytes;  /* Allocated blocks, symbol files included. See HISTORY_BATCH. */
};

/* No call measures, packs or removes much more than this many files, so that a large history holds
 * up neither the start nor the next slot. Later calls do the rest; until then disk_bytes is partly
 * an estimate. */
#define HISTORY_BATCH 2048
#define HISTORY_MAX_PINS 256 /* Of one target. */

struct history;

/* Creates the root if need be, locks it (-EBUSY: another daemon has it), removes temporary files
 * that a crash left, and takes inventory. */
int history_open(const char *root_path, struct history **ret);
void history_free(struct history *h);
DEFINE_AUTO_FREE(history)

/* Borrowed. Any thread may use it. */
int history_root_fd(const struct history *h);
/* The names of the targets that have a folder, sorted. The caller g_strfreev()s them. */
char **history_targets(const struct history *h);
/* All zeros for a target with no folder. Touches no disk. */
struct history_extent history_extent(const struct history *h, const char *target);

/* Tells of the clocks: before the first slot, and before each round of packing and retention.
 * Returns the first failure to save what follows from that. */
int history_set_time(struct history *h, const struct clock_reading *now);

/* Writes the slot under its summary's number, creating the target's folder if need be. -EEXIST
 * unless the number is above all that have been stored since the last reset. */
int history_add_slot(struct history *h, const struct pack_label *label,
		     const struct slot_tables *tables, struct slot *slot);
/* Deletes the target's folder, symbol files included: a recording must save those again. */
int history_reset(struct history *h, const char *target);

/* These keep a power cut from costing more than the last slots, and from repeating a number. */

/* Call it before a slot is added. Until history_close(), an opening then skips every number that
 * may have been used. */
int history_reserve(struct history *h, const char *target, uint64_t number);
/* Takes that skip back, for a caller who knows that no number from `next_slot` on was used. */
void history_resume(struct history *h, const char *target, uint64_t next_slot);

struct unsynced_slots {
	const char *target; /* Valid as long as the history. */
	struct slot_range slots;
};

/* A struct unsynced_slots for each target that has had slots added since the last call. */
GArray *history_take_unsynced(struct history *h);
/* Returns the first failure. Any thread may call this at any time. */
int history_sync(const struct history *h, const GArray *unsynced);
/* Syncs the rest, saves the dates, and gives back the numbers that were not used. */
int history_close(struct history *h);

/* Opens the target's symbols folder, creating it if need be, and returns the descriptor. Unlike the
 * rest, any thread may call this at any time. */
int history_open_symbols(const struct history *h, const char *target);
/* Says that a symbol file is about to be saved or relied on. Any thread may call this too. */
void history_claim_symbols(const struct history *h, const char *target, const struct object_id *id);
/* Counts that folder's size again, after files in it have changed. */
void history_symbols_changed(struct history *h, const char *target);

struct unused_symbols {
	const char *target; /* Valid as long as the history. */
	struct object_id id;
};

/* A struct unused_symbols for each file that no stored slot refers to. Slots that are still being
 * recorded may, which is for the caller to know. */
GArray *history_unused_symbols(struct history *h);
/* Removes some from the latest such list. Spares a file that has been claimed since, or
 * referred to by a slot. */
void history_remove_symbols(struct history *h, const GArray *unused);

/* Packs slots that ended more than pack_after_ns ago; 0 means never. Returns how many slot files it
 * dealt with, or the first failure. Cheap enough to call after every slot. */
int history_pack(struct history *h, uint64_t pack_after_ns, int64_t now_ns);

/* Adds a manual pin, and narrows its range to the slots that are there. *ret_bytes is what all
 * manual pins take with it, also on -EOVERFLOW: that is over the budget. -ENOENT: there is no such
 * slot. -E2BIG: the target has too many pins. */
int history_pin(struct history *h, const char *target, struct pin *pin, uint64_t *ret_bytes);
/* Takes those slots out of every pin. Returns how many pins had any. */
int history_unpin(struct history *h, const char *target, struct slot_range slots);
/* The range may reach slots that are yet to come. Returns 1, or 0 if the events were counted to an
 * earlier incident that has the same cause and covers their slot. */
int history_add_incident(struct history *h, const char *target, const struct pin *incident);

/* The limits of one target, or with NULL those over all targets. Both apply. */
void history_set_limits(struct history *h, const char *target, const struct history_limits *limits);
/* Removes old slots until the limits hold. Cheap enough to call after every slot. Only its
 * age removes a target's newest file. */
int history_apply_retention(struct history *h, int64_t now_ns);
/* Touches no disk. */
struct history_room history_room(const struct history *h);
