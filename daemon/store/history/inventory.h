/* The writer's record of the slot files and packs in one target's folder, and the only code that
 * adds or removes them. A week without packs is 600,000 files, so it keeps runs of them. */
#pragma once

#include "store/folder/layout.h"

/* A pack, or a few hundred slot files in a row. */
struct inventory_run {
	struct slot_range slots;
	uint64_t bytes; /* Allocated blocks; 0 until it is measured. */
	bool packed, measured;
};

struct inventory {
	GArray *runs;         /* struct inventory_run, ascending. */
	uint64_t next_slot;   /* Above every number offered, also if its write failed. */
	uint64_t next_stored; /* Above every number that reached the disk. */
	bool has_mark;
	uint64_t mark;         /* The number in the name of the folder's "last-slot-" file. */
	uint64_t reserved_end; /* One more than the number in its "reserved-slot-" file, or 0. */
	bool is_reserved;      /* That name is on the disk for certain. */
	bool stale; /* A change stopped halfway. Taking inventory again clears up after it. */
};

static inline struct inventory_run *inventory_run(const struct inventory *s, guint index)
{
	return &g_array_index(s->runs, struct inventory_run, index);
}

void inventory_init(struct inventory *s);
void inventory_clear(struct inventory *s);

/* Lists the folder, and removes the files that a pack has replaced. Numbers never go back. */
int inventory_take(struct inventory *s, int dir_fd);
/* Measures runs in that range, the newest first, until max_files are done. Returns how many are. */
uint64_t inventory_measure(struct inventory *s, int dir_fd, struct slot_range range,
			   uint64_t max_files);

/* Finds the first file that has that slot or a later one. */
bool inventory_find(const struct inventory *s, uint64_t number, struct slot_file *ret);
/* How many slots of the range are there. */
uint64_t inventory_count(const struct inventory *s, struct slot_range range);

/* Adds a slot file, and does not sync it. */
int inventory_add(struct inventory *s, int dir_fd, uint64_t number, GBytes *file,
		  uint64_t *ret_bytes);

/* Removes a slot file whose number is reserved. */
void inventory_drop(struct inventory *s, int dir_fd, const struct slot_file *file);

/* Notes durably that numbers below `end` may be used. */
int inventory_reserve(struct inventory *s, int dir_fd, uint64_t end);
/* Gives back the numbers from next_slot on. All slot files must have been synced. */
int inventory_release(struct inventory *s, int dir_fd);

struct inventory_pack {
	struct slot_range slots;
	GBytes *bytes;
};

/* Removes the files within `old`, once the packs that take their place, if any, are safely on disk.
 * The packs ascend and lie within `old`, and none has the range of a pack that is there. */
int inventory_replace(struct inventory *s, int dir_fd, struct slot_range old,
		      const struct inventory_pack packs[], size_t n_packs);
