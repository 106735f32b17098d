/* Finds the waker of a call path: the thread that was mainly responsible for ending its waits. */
#pragma once

#include "query/explain/wait_paths.h"

/* Fills in the wakers of every path, over the whole range. */
void wakers_name(struct wait_paths *w);

struct ending {
	uint32_t waker_wait; /* The index of a wait that the main waker ended, or PROFILE_NONE. */
	/* True if some of the waits ended while wake-ups were not being traced. */
	bool has_unknown;
};

/* Returns the waker of the waits that `path` had in the slots from `first` up to `end`. The profile
 * must have been loaded with LOAD_HITS. */
struct ending wakers_of_slots(const struct wait_paths *w, const struct wait_path *path,
			      size_t first, size_t end);
