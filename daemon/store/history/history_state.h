/* The state and the internal functions that are shared by the files which implement history.h. */
#pragma once

#include "base/clock.h"
#include "store/history/history.h"
#include "store/history/inventory.h"
#include "store/history/symbol_uses.h"

/* A breakdown of one target's disk usage. Files that have not been measured yet count only in
 * disk_bytes, as an estimate. */
struct history_usage {
	uint64_t disk_bytes;
	uint64_t unused_bytes;   /* The symbol files that are about to be removed. */
	uint64_t needed_bytes;   /* Everything measured, except unused_bytes. */
	uint64_t unpinned_bytes; /* What counts towards max_bytes. */
	uint64_t pinned_bytes;   /* What counts towards max_pinned_bytes. */
	/* The part of unpinned_bytes that removing old slots would not free. See lasting_bytes() in
	 * history_target.c. */
	uint64_t lasting_bytes;
	uint64_t n_unmeasured; /* The number of slots whose files have not been measured. */
	unsigned n_unused_symbols;
};

/* A position among a target's files. Retention and packing each go through the files in order, and
 * check the same file many times before it is old enough, so its end time is cached here. */
struct history_cursor {
	uint64_t from; /* The files before this slot have been processed or skipped. */
	/* Whether the next three fields are set. */
	bool dated;
	struct slot_file file;
	int64_t end_wall_ns; /* When the file's last slot ended, by the wall clock. */
	int64_t end_ns;      /* The same time on the steady clock. */
};

/* A target that has a folder or limits. Its folder is not kept open, since there may be
 * hundreds. */
struct history_target {
	char *name;
	struct history_limits limits;
	bool has_folder;
	struct inventory inventory;
	struct symbol_uses *symbols;
	GPtrArray *pins;
	struct dates *dates;

	/* history_recount() derives these two from the fields above. */
	GArray *pinned_slots;
	struct history_usage usage;

	/* The next file for retention, and the next slot file for packing. */
	struct history_cursor oldest, oldest_loose;
	bool has_unsynced;
	struct slot_range unsynced;
	bool stuck; /* Removing a file has failed in this round of retention. */
	/* Writing a pack failed at failed_ns, and no other is tried for a while. */
	bool is_backing_off;
	int64_t failed_ns;
};

/* The symbol files that any thread has claimed since the last history_unused_symbols(). */
struct history_claims {
	GMutex mutex;
	GHashTable *names;
};

struct history {
	char *root_path;
	int root_fd, lock_fd;
	GPtrArray *targets;  /* Holds and owns each struct history_target *. */
	GHashTable *by_name; /* The same targets, by name. */
	struct history_limits limits;
	struct history_claims *claims;
	struct history_room room;
	int64_t seen_wall_ns; /* The latest modification time of any target's folder at startup. */
	struct clock_reading now; /* All zeros until the first history_set_time(). */
};

/* Opens the target's folder and returns the descriptor. If the folder is gone, this forgets its
 * contents and returns -ENOENT. */
int history_open_target(const struct history *h, struct history_target *t);
/* Like history_open_target(), but creates the target and its folder if necessary. */
int history_make_target(struct history *h, const char *target, struct history_target **ret);
/* Cleans up after a possible power cut. It is called at startup if numbers are still reserved. */
void history_recover(struct history_target *t, int dir_fd);
/* Recomputes t->pinned_slots and t->usage. Call it after any change to the inventory, the pins or
 * the symbol files. */
void history_recount(struct history_target *t);
/* Returns the disk space that a set of slots takes, including their symbol files. */
uint64_t history_cost(const struct history_target *t, const GArray *slots);
/* Returns what would count towards max_bytes if the slots before first_slot were removed. */
uint64_t history_cost_from(const struct history_target *t, uint64_t first_slot);

/* Points the cursor at the file, and finds out when the file's last slot ended. Returns false if
 * the folder is gone or cannot be opened. */
bool history_date(const struct history *h, struct history_target *t, struct history_cursor *cursor,
		  const struct slot_file *file);

static inline bool history_is_older(int64_t time_ns, int64_t now_ns, uint64_t age_ns)
{
	return time_ns < now_ns && (uint64_t)now_ns - (uint64_t)time_ns > age_ns;
}

/* Brings the target's dates up to h->now. Saves them if they have changed, or were last saved more
 * than max_age_ns ago. */
int history_keep_dates(const struct history *h, struct history_target *t, uint64_t max_age_ns);
/* How often the dates are saved if they do not change. After a power cut, up to this much uptime in
 * which no slot was written is mistaken for downtime. */
#define HISTORY_SAVE_DATES_NS (600 * NSEC_PER_SEC)

/* history_back_off() stops a target from writing packs for a few seconds, after a failure.
 * history_end_backoff() ends that backoff when its time is up, and lists the folder again if the
 * inventory is stale. */
void history_back_off(struct history_target *t, int64_t now_ns);
void history_end_backoff(const struct history *h, struct history_target *t, int64_t now_ns);

/* Called when the disk is too full for a slot of slot_bytes. Removes one old file if the slot would
 * take the history past min_bytes, and returns whether it removed any slot. */
bool history_make_room(struct history *h, uint64_t slot_bytes);

/* Drops old incidents until the pins are within their budget. */
int history_limit_pins(struct history *h);
