/* The writer's record of the slot files and packs in one target's folder, and the only code that
 * adds or removes them. A week without packs is 600,000 files, so it keeps runs of them. */
#pragma once

#include "store/folder/layout.h"

/* A pack, or a few hundred slot files in a row. */
struct stock_run {
	struct slot_range slots;
	uint64_t bytes; /* Allocated blocks; 0 until it is measured. */
	bool packed, measured;
};

struct stock {
	GArray *runs;         /* struct stock_run, ascending. */
	uint64_t next_slot;   /* Above every number offered, also if its write failed. */
	uint64_t next_stored; /* Above every number that reached the disk. */
	bool has_mark;
	uint64_t mark;         /* The number in the name of the folder's "last-slot-" file. */
	uint64_t reserved_end; /* One more than the number in its "reserved-slot-" file, or 0. */
	bool is_reserved;      /* That name is on the disk for certain. */
	bool stale; /* A change stopped halfway. Taking stock again clears up after it. */
};

static inline struct stock_run *stock_run(const struct stock *s, guint index)
{
	return &g_array_index(s->runs, struct stock_run, index);
}

void stock_init(struct stock *s);
void stock_clear(struct stock *s);

/* Lists the folder, and removes the files that a pack has replaced. Numbers never go back. */
int stock_take(struct stock *s, int dir_fd);
/* Measures runs in that range, the newest first, until max_files are done. Returns how many are. */
uint64_t stock_measure(struct stock *s, int dir_fd, struct slot_range range, uint64_t max_files);

/* Finds the first file that has that slot or a later one. */
bool stock_find(const struct stock *s, uint64_t number, struct slot_file *ret);
/* How many slots of the range are there. */
uint64_t stock_count(const struct stock *s, struct slot_range range);

/* Adds a slot file, and does not sync it. */
int stock_add(struct stock *s, int dir_fd, uint64_t number, GBytes *file, uint64_t *ret_bytes);

/* Removes a slot file whose number is reserved. */
void stock_drop(struct stock *s, int dir_fd, const struct slot_file *file);

/* Notes durably that numbers below `end` may be used. */
int stock_reserve(struct stock *s, int dir_fd, uint64_t end);
/* Gives back the numbers from next_slot on. All slot files must have been synced. */
int stock_release(struct stock *s, int dir_fd);

struct stock_pack {
	struct slot_range slots;
	GBytes *bytes;
};

/* Removes the files within `old`, once the packs that take their place, if any, are safely on disk.
 * The packs ascend and lie within `old`, and none has the range of a pack that is there. */
int stock_replace(struct stock *s, int dir_fd, struct slot_range old,
		  const struct stock_pack packs[], size_t n_packs);
