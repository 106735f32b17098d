/* What the files behind history.h share. */
#pragma once

#include "base/clock.h"
#include "store/history/history.h"
#include "store/history/inventory.h"
#include "store/history/symbol_uses.h"

/* Where a target's bytes are. What is not measured yet is in disk_bytes alone, as an estimate. */
struct history_usage {
	uint64_t disk_bytes;
	uint64_t unused_bytes;   /* The symbol files that are about to go. */
	uint64_t needed_bytes;   /* All but those. */
	uint64_t unpinned_bytes; /* What counts towards max_bytes. */
	uint64_t pinned_bytes;   /* What counts towards max_pinned_bytes. */
	uint64_t lasting_bytes;  /* Of unpinned_bytes: see history_recount(). */
	uint64_t n_unmeasured;   /* Slots. */
	unsigned n_unused_symbols;
};

/* Retention and packing each go through a target's files in order, and come back to the same one
 * many times before it is old enough. */
struct history_cursor {
	uint64_t from; /* Files before this slot are done, or passed over. */
	bool dated;
	struct slot_file file;
	int64_t end_wall_ns; /* As its last slot is dated. */
	int64_t end_ns;      /* The same on the steady clock. */
};

/* A target that has a folder, or limits. No descriptor is kept, since there may be hundreds. */
struct history_target {
	char *name;
	struct history_limits limits;
	bool has_folder;
	struct inventory inventory;
	struct symbol_uses *symbols;
	GPtrArray *pins;
	struct dates *dates;

	/* These two follow from the above, by history_recount(). */
	GArray *pinned_slots;
	struct history_usage usage;

	struct history_cursor oldest, oldest_loose;
	bool has_unsynced;
	struct slot_range unsynced;
	bool stuck; /* In this round of retention, removing a file has failed. */
	/* After a pack could not be written, none is tried for a while. */
	bool resting;
	int64_t failed_ns;
};

/* The symbol files that have been claimed, from whichever thread, since the unused were listed. */
struct history_claims {
	GMutex mutex;
	GHashTable *names;
};

struct history {
	char *root_path;
	int root_fd, lock_fd;
	GPtrArray *targets;  /* struct history_target *, which it owns. */
	GHashTable *by_name; /* The same. */
	struct history_limits limits;
	struct history_claims *claims;
	struct history_room room;
	int64_t seen_wall_ns;     /* When a target's folder had last been changed, at the start. */
	struct clock_reading now; /* All zeros until it is told. */
};

/* Returns the descriptor. With -ENOENT, what was in the folder has been forgotten. */
int history_open_target(const struct history *h, struct history_target *t);
/* The same for a target that may be new. The folder is made if need be. */
int history_make_target(struct history *h, const char *target, struct history_target **ret);
/* At the start, if numbers are still reserved: clears up after what may have been a power cut. */
void history_recover(struct history_target *t, int dir_fd);
/* After any change to the inventory, the pins or the symbol files. */
void history_recount(struct history_target *t);
/* What keeping those slots takes, with their symbol files. */
uint64_t history_cost(const struct history_target *t, const GArray *slots);
/* What would count towards max_bytes if the slots before that one had gone. */
uint64_t history_cost_from(const struct history_target *t, uint64_t first_slot);

/* Points the cursor at the file, and finds when its last slot ended. False if the folder is gone or
 * cannot be opened. */
bool history_date(const struct history *h, struct history_target *t, struct history_cursor *cursor,
		  const struct slot_file *file);

static inline bool history_is_older(int64_t time_ns, int64_t now_ns, uint64_t age_ns)
{
	return time_ns < now_ns && (uint64_t)now_ns - (uint64_t)time_ns > age_ns;
}

/* Brings the target's dates up to h->now. Saves them if they have changed, or were last saved more
 * than max_age_ns ago. */
int history_keep_dates(const struct history *h, struct history_target *t, uint64_t max_age_ns);
/* A power cut forgets up to this much uptime without slots, which is then taken for downtime. */
#define HISTORY_SAVE_DATES_NS (600 * NSEC_PER_SEC)

/* Starts a target's rest, and ends one that has lasted long enough. */
void history_rest(struct history_target *t, int64_t now_ns);
void history_wake(const struct history *h, struct history_target *t, int64_t now_ns);

/* The disk is too full for a slot of that size. Removes one file if the slot would take the history
 * past min_bytes, and returns whether it did. */
bool history_make_room(struct history *h, uint64_t slot_bytes);

/* Drops old incidents until the pins are within their budget. */
int history_limit_pins(struct history *h);
