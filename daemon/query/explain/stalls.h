/* Finds stalls: slots in which threads waited on some call path far longer than usual, or were held
 * up for the whole slot.
 *
 * Each path is judged separately, by the mean number of threads that wait on it in a slot. Judging
 * by shares of all waiting time would fail, because one stalled thread would vanish among a hundred
 * idle ones. */
#pragma once

#include "query/explain/wait_paths.h"

struct stall_span {
	size_t first, end; /* Indexes into the profile's slots. */
	double wait_ns;    /* Not multiplied by the host's weight. */
	double active_ns;
};

struct stall {
	const struct wait_path *path;
	/* True if the stall covers all paths with this reason. `path` is then the heaviest of
	 * them. */
	bool is_anywhere;
	double usual;  /* How many threads wait there in a usual slot. */
	GArray *spans; /* struct stall_span, in order of time. */
	struct stall_span largest;
};

/* Returns an array of struct stall, the largest first, for the slots from `first` up to `end`. The
 * slots must be of one source, and the profile must have been loaded with LOAD_HITS. */
GArray *stalls_find(const struct wait_paths *w, size_t first, size_t end);

/* Puts the largest first. */
void stalls_sort(GArray *stalls);

bool stalls_overlap(GArray *stalls, size_t first, size_t end);
