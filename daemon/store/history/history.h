/* The history is the daemon's view of everything stored under root_path. It adds slots, packs and
 * pins them, and applies retention. Readers use store/folder/catalog.h instead.
 *
 * Unless a comment says otherwise, every call blocks on the disk, and only one thread at a time may
 * call. Each `now_ns` is on the steady clock of store/folder/dates.h. */
#pragma once

#include "store/folder/dates.h"
#include "store/folder/pins.h"
#include "store/pack/pack.h"

/* A limit of 0 is no limit. */
struct history_limits {
	uint64_t max_age_ns;
	uint64_t max_bytes;
	/* The free space to keep on the file system, in bytes and as a fraction. The larger
	 * applies. */
	uint64_t min_free_bytes;
	double min_free_share;
	/* Pinned data counts towards this limit instead of max_bytes. It applies only over all
	 * targets. */
	uint64_t max_pinned_bytes;
	/* A lack of free space never shrinks the history below this size. It is set only over all
	 * targets. */
	uint64_t min_bytes;
};

/* The state of the file system when retention was last applied. */
struct history_room {
	uint64_t free_bytes;
	uint64_t wanted_bytes; /* The largest min_free, of any target or over all. */
	/* The slots removed for lack of free space since history_open(). */
	uint64_t n_slots_removed;
};

static inline bool history_room_is_short(const struct history_room *room)
{
	return room->free_bytes < room->wanted_bytes;
}

struct history_extent {
	bool has_slots;
	uint64_t first_slot, last_slot;
	uint64_t next_slot;   /* Above every number used since the last reset. */
	uint64_t next_stored; /* Above every number that is known to have been written. */
	uint64_t disk_bytes;  /* Allocated blocks, symbol files included. See HISTORY_BATCH. */
};

/* No call measures, packs or removes many more files than this, so that a large history delays
 * neither startup nor the next slot. Later calls do the rest. Until then, disk_bytes is partly an
 * estimate. */
#define HISTORY_BATCH 2048
#define HISTORY_MAX_PINS 256 /* The limit for each target. */

struct history;

/* Creates the root if necessary, locks it, removes temporary files that a crash left, and lists
 * every target's files. Returns -EBUSY if another daemon holds the lock. */
int history_open(const char *root_path, struct history **ret);
void history_free(struct history *h);
DEFINE_AUTO_FREE(history)

/* Returns a borrowed descriptor of the root folder. Any thread may use it. */
int history_root_fd(const struct history *h);
/* Returns the sorted names of the targets that have a folder. The caller g_strfreev()s them. */
char **history_targets(const struct history *h);
/* Returns which slots a target has, or all zeros if it has no folder. Does no I/O. */
struct history_extent history_extent(const struct history *h, const char *target);

/* Gives the history a reading of the clocks. Call it before the first slot, and before each round
 * of packing and retention. Returns the first error in saving a target's dates. */
int history_set_time(struct history *h, const struct clock_reading *now);

/* Writes the slot under the number in its summary, and creates the target's folder if necessary.
 * Returns -EEXIST unless the number is above all that have been stored since the last reset. */
int history_add_slot(struct history *h, const struct pack_label *label,
		     const struct slot_tables *tables, struct slot *slot);
/* Deletes the target's folder. That includes the symbol files, so a recording must save them
 * again. */
int history_reset(struct history *h, const char *target);

/* The next group of functions keeps a power cut from losing more than the last few slots, and from
 * causing a number to be used twice. durability.c explains how. */

/* Reserves `number` and some after it. Call it before the slot is added. If the daemon then ends
 * without history_close(), the next history_open() skips every number that may have been used. */
int history_reserve(struct history *h, const char *target, uint64_t number);
/* Undoes that skip, for a caller that knows that no number from `next_slot` on was used. */
void history_resume(struct history *h, const char *target, uint64_t next_slot);

struct unsynced_slots {
	const char *target; /* Valid as long as the history. */
	struct slot_range slots;
};

/* Returns a struct unsynced_slots for each target that has had slots added since the last call. */
GArray *history_take_unsynced(struct history *h);
/* Syncs the listed slots, and returns the first error. Any thread may call this at any time. */
int history_sync(const struct history *h, const GArray *unsynced);
/* Syncs the remaining slots, saves the dates, and releases the reserved numbers that were not
 * used. */
int history_close(struct history *h);

/* Opens the target's symbols folder, creating it if need be, and returns the descriptor. Unlike the
 * rest, any thread may call this at any time. */
int history_open_symbols(const struct history *h, const char *target);
/* Protects a symbol file that is about to be saved or relied on from a history_remove_symbols()
 * that is already pending. Any thread may call this too. */
void history_claim_symbols(const struct history *h, const char *target, const struct object_id *id);
/* Measures the target's symbols folder again, after files in it have changed. */
void history_symbols_changed(struct history *h, const char *target);

struct unused_symbols {
	const char *target; /* Valid as long as the history. */
	struct object_id id;
};

/* Returns a struct unused_symbols for each symbol file that no stored slot refers to, and clears
 * all claims. The caller must check whether a slot that is still being recorded needs the file. */
GArray *history_unused_symbols(struct history *h);
/* Removes the given files, which come from the latest history_unused_symbols(). A file is kept if
 * it has since been claimed, or referred to by a new slot. */
void history_remove_symbols(struct history *h, const GArray *unused);

/* Packs the slots that ended more than pack_after_ns ago; 0 means never. Returns the number of slot
 * files that it processed, or the first error. It is cheap enough to call after every slot. */
int history_pack(struct history *h, uint64_t pack_after_ns, int64_t now_ns);

/* Adds a manual pin, and narrows its range to the slots that exist. *ret_bytes is set to the total
 * size of all manual pins, including this one, even if the call fails with -EOVERFLOW because that
 * is over the budget. Returns -ENOENT if the range has no slots, and -E2BIG if the target has too
 * many pins. */
int history_pin(struct history *h, const char *target, struct pin *pin, uint64_t *ret_bytes);
/* Removes the range from every pin of the target. Returns the number of pins that it overlapped. */
int history_unpin(struct history *h, const char *target, struct slot_range slots);
/* Pins an incident, whose range may include future slots. Returns 1 if it made a new pin, and 0 if
 * it added the events to an earlier incident of the same cause and service that covers their slot.
 */
int history_add_incident(struct history *h, const char *target, const struct pin *incident);

/* Sets the limits of one target or, if `target` is NULL, those over all targets. Both kinds
 * apply. */
void history_set_limits(struct history *h, const char *target, const struct history_limits *limits);
/* Removes old slots until the limits hold. A target's newest file is removed only for its age,
 * never to make room. This is cheap enough to call after every slot. */
int history_apply_retention(struct history *h, int64_t now_ns);
/* Returns the state of the free space as of the last retention. Does no I/O. */
struct history_room history_room(const struct history *h);
