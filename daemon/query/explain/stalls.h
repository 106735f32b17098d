/* Finds the slots in which threads waited somewhere far longer than usual, or were held up
 * throughout.
 *
 * Time is counted in threads, path by path. As a share of all waiting, one stalled thread would
 * vanish among a hundred idle ones. */
#pragma once

#include "query/explain/wait_paths.h"

struct stall_span {
	size_t first, end; /* Among the profile's slots. */
	double wait_ns;    /* Not weighted. */
	double active_ns;
};

struct stall {
	const struct wait_path *path;
	bool is_anywhere; /* It is all the paths of that reason, and this is the heaviest. */
	double usual;     /* How many threads wait there in a usual slot. */
	GArray *spans;    /* In order of time. */
	struct stall_span largest;
};

/* The stalls in some slots of one source, the largest first. The profile needs LOAD_HITS. */
GArray *stalls_find(const struct wait_paths *w, size_t first, size_t end);

bool stalls_overlap(GArray *stalls, size_t first, size_t end);
