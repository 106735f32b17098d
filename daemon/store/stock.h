/* The writer's count of the slot files in one target's folder, for history.c alone. A week is
 * 600,000 files, so it keeps runs of numbers and one total, and nothing for each file. */
#pragma once

#include "store/slot.h"

struct stock {
	GArray *runs; /* struct stock_run, ascending. */
	uint64_t n_slots;
	uint64_t next_slot;   /* Above every number offered, also if its write failed. */
	uint64_t next_stored; /* Above every number that reached the disk. */
	bool has_mark;
	uint64_t mark; /* The number in the name of the folder's "last-slot-" file. */

	/* Files are measured from the newest back; the oldest n_unmeasured are still to do. */
	uint64_t measured_bytes;
	uint64_t n_unmeasured;
	uint64_t measured_from;

	bool knows_oldest_end;
	int64_t oldest_end_wall_ns;
};

void stock_init(struct stock *s);
void stock_clear(struct stock *s);

/* Lists the folder into an empty stock, and removes temporary files. */
int stock_take(struct stock *s, int dir_fd);
/* Measures up to max_files of the unmeasured slots. */
void stock_measure(struct stock *s, int dir_fd, uint64_t max_files);
/* With a guess for the unmeasured slots. */
uint64_t stock_estimated_bytes(const struct stock *s);

int stock_add(struct stock *s, int dir_fd, uint64_t number, GBytes *file);

/* These need at least one slot. */
uint64_t stock_first(const struct stock *s);
uint64_t stock_last(const struct stock *s);
/* Sets oldest_end_wall_ns. */
void stock_date_oldest(struct stock *s, int dir_fd);
int stock_remove_oldest(struct stock *s, int dir_fd, uint64_t *ret_freed_bytes);
