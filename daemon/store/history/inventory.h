/* The inventory is the writer's record of the slot files and packs in one target's folder. No other
 * code adds or removes such files. A week without packing is 600,000 files, so the inventory stores
 * runs of files instead of an entry for each. */
#pragma once

#include "store/folder/layout.h"

/* One pack, or up to MAX_RUN_FILES consecutive slot files. */
struct inventory_run {
	struct slot_range slots;
	uint64_t bytes; /* The allocated size on disk, or 0 until it is measured. */
	bool packed, measured;
};

struct inventory {
	GArray *runs;         /* struct inventory_run, ascending. */
	uint64_t next_slot;   /* Above every number that was given out, even if its write failed. */
	uint64_t next_stored; /* Above every number whose slot was written. */
	bool has_mark;
	uint64_t mark;         /* The number in the name of the folder's "last-slot-" file. */
	uint64_t reserved_end; /* One more than the number in its "reserved-slot-" file, or 0. */
	bool is_reserved;      /* The reservation is known to have been synced. */
	bool stale; /* A change failed halfway. The next inventory_take() cleans up after it. */
};

static inline struct inventory_run *inventory_run(const struct inventory *s, guint index)
{
	return &g_array_index(s->runs, struct inventory_run, index);
}

void inventory_init(struct inventory *s);
void inventory_clear(struct inventory *s);

/* Rebuilds the inventory from a listing of the folder, and removes files that a pack has replaced.
 * It never lowers next_slot or next_stored. */
int inventory_take(struct inventory *s, int dir_fd);
/* Measures the unmeasured runs that overlap the range, newest first, and stops once it has reached
 * max_files. Returns the number of files measured. */
uint64_t inventory_measure(struct inventory *s, int dir_fd, struct slot_range range,
			   uint64_t max_files);

/* Finds the first file that holds slot `number` or a later slot. */
bool inventory_find(const struct inventory *s, uint64_t number, struct slot_file *ret);
/* Returns the number of slots in the range that are stored. */
uint64_t inventory_count(const struct inventory *s, struct slot_range range);

/* Adds a slot file, and does not sync it. */
int inventory_add(struct inventory *s, int dir_fd, uint64_t number, GBytes *file,
		  uint64_t *ret_bytes);

/* Removes a slot file without writing a mark, so its number must be covered by the reservation. */
void inventory_drop(struct inventory *s, int dir_fd, const struct slot_file *file);

/* Records on disk, with a sync, that numbers below `end` may be used. */
int inventory_reserve(struct inventory *s, int dir_fd, uint64_t end);
/* Removes the reservation, which frees the numbers from next_slot on. All slot files must have been
 * synced. */
int inventory_release(struct inventory *s, int dir_fd);

struct inventory_pack {
	struct slot_range slots;
	GBytes *bytes;
};

/* Replaces the files within `old` by the given packs, of which there may be none. The packs must be
 * in ascending order and lie within `old`, and none may have the same range as an existing pack.
 *
 * The packs are synced before any old file is removed, so a crash leaves duplicates and never a
 * gap. inventory_take() removes the duplicates. */
int inventory_replace(struct inventory *s, int dir_fd, struct slot_range old,
		      const struct inventory_pack packs[], size_t n_packs);
