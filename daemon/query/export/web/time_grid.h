/* A profile's samples on the grid of the HTML page's charts: columns of time, each cut into rows.
 *
 * With one source a column is a slot, so a selection equals --slots and a step of the clock mixes
 * nothing up. Several sources have slots at different times, and share columns of wall time.
 *
 * The samples of one cell, thread, stack and state are one entry. Rows get longer until entries and
 * cells are few enough for a browser: the page loses detail in time, and never a sample. */
#pragma once

#include "query/model/call_tree.h"
#include "query/model/comparison.h"

struct grid_column {
	int64_t start_wall_ns;
	uint64_t duration_ns;
	/* The time that its rows cover. A slot that was cut short has rows of the usual length, and
	 * the last of them are empty. */
	uint64_t extent_ns;
	uint64_t slot_number; /* If columns are slots. */
	uint64_t n_lost;
	struct exposure exposure;
};

struct grid_entry {
	uint64_t time_ns;
	uint32_t n_samples; /* A wait is spread over its cells, and counted in the first. */
	uint32_t cell;      /* column * n_rows + row */
	uint32_t thread, node;
	enum thread_state state;
};

struct time_grid {
	bool columns_are_slots;
	unsigned n_rows;
	GArray *columns; /* struct grid_column. There are none for time that has no slot. */
	GArray *entries; /* struct grid_entry, in order of cell, thread, node and state. */
};

/* `p` was loaded with its samples. It may end with more than `wanted_entries`, at one row. */
struct time_grid *time_grid_new(const struct profile *p, const struct call_tree *tree,
				bool is_merge, size_t wanted_entries);
void time_grid_free(struct time_grid *g);
DEFINE_AUTO_FREE(time_grid)
