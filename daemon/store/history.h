/* The writer's side of root_path: adds slots, keeps count of what is there, and applies retention.
 * Every call blocks on the disk, and one thread at a time may call. */
#pragma once

#include "store/pack.h"

/* A limit of 0 is no limit. */
struct history_limits {
	uint64_t max_age_ns;
	uint64_t max_bytes;
	/* Of the file system; the larger of the two holds. */
	uint64_t min_free_bytes;
	double min_free_share;
};

struct history_extent {
	bool has_slots;
	uint64_t first_slot, last_slot;
	uint64_t next_slot;  /* Above every number used since the last reset. */
	uint64_t disk_bytes; /* Allocated blocks, symbol files included. See HISTORY_BATCH. */
};

/* No call measures more than this many of a target's slots, or removes more than this many in all,
 * so that a large history holds up neither the start nor the next slot. Later calls of
 * history_apply_retention() do the rest; until then disk_bytes is partly an estimate. */
#define HISTORY_BATCH 2048

struct history;

/* Creates the root if need be, locks it (-EBUSY: another daemon has it), removes temporary files
 * that a crash left, and takes stock. */
int history_open(const char *root_path, struct history **ret);
void history_free(struct history *h);
DEFINE_AUTO_FREE(history)

/* Borrowed. Any thread may use it. */
int history_root_fd(const struct history *h);
/* The names of the targets that have a folder, sorted. The caller g_strfreev()s them. */
char **history_targets(const struct history *h);
/* All zeros for a target with no folder. Touches no disk. */
struct history_extent history_extent(const struct history *h, const char *target);

/* Writes the slot under its summary's number, creating the target's folder if need be. -EEXIST
 * unless the number is above all that have been stored since the last reset. */
int history_add_slot(struct history *h, const struct pack_label *label,
		     const struct slot_tables *tables, struct slot *slot);
/* Deletes the target's folder, symbol files included: a recording must save those again. */
int history_reset(struct history *h, const char *target);

/* Opens the target's symbols folder, creating it if need be, and returns the descriptor. Unlike the
 * rest, any thread may call this at any time. From then on retention leaves that folder alone. */
int history_open_symbols(const struct history *h, const char *target);
/* Counts that folder's size again, after files in it have changed. */
void history_symbols_changed(struct history *h, const char *target);

/* The limits of one target, or with NULL those over all targets. Both apply. */
void history_set_limits(struct history *h, const char *target, const struct history_limits *limits);
/* Removes the oldest slots until the limits hold. Cheap enough to call after every slot. Only its
 * age removes a target's newest slot. */
int history_apply_retention(struct history *h, int64_t now_wall_ns);
