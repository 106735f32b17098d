/* Places a profile's samples on the grid that the HTML page's charts use. A column is a span of
 * time, and it is divided into rows of shorter spans.
 *
 * With one source, a column is a slot. A selection on the page is then the same as --slots, and a
 * step of the wall clock cannot mix up the samples. Several sources have their slot boundaries at
 * different times, so they share columns of wall-clock time instead.
 *
 * Samples with the same cell, thread, stack and state are merged into one entry. Rows are made
 * longer until there are few enough entries and cells for a browser. So a long range loses
 * resolution in time, but never loses a sample. */
#pragma once

#include "query/costs/call_tree.h"
#include "query/costs/comparison.h"

struct grid_column {
	int64_t start_wall_ns;
	uint64_t duration_ns;
	/* The time that its rows cover. A slot that was cut short has rows of the usual length, and
	 * the last of them are empty. */
	uint64_t extent_ns;
	uint64_t slot_number; /* Set only if columns are slots. */
	uint64_t n_lost;
	struct exposure exposure;
};

struct grid_entry {
	uint64_t time_ns;
	/* A wait's time is spread over the cells that it covers, but it counts as a sample only in
	 * the first. */
	uint32_t n_samples;
	uint32_t cell; /* column * n_rows + row */
	uint32_t thread, node;
	enum thread_state state;
};

struct time_grid {
	bool columns_are_slots;
	unsigned n_rows;
	GArray *columns; /* struct grid_column. Time without any slot has no columns. */
	GArray *entries; /* struct grid_entry, in order of cell, thread, node and state. */
};

/* `p` must have been loaded with LOAD_SAMPLES. `is_merge` selects columns of wall-clock time. The
 * grid may have more than `wanted_entries` if even one row for each column gives too many. */
struct time_grid *time_grid_new(const struct profile *p, const struct call_tree *tree,
				bool is_merge, size_t wanted_entries);
void time_grid_free(struct time_grid *g);
DEFINE_AUTO_FREE(time_grid)
