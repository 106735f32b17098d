/* Tells which thread ended the waits of a call path. */
#pragma once

#include "query/explain/wait_paths.h"

/* Fills in the wakers of every path, over the whole range. */
void wakers_name(struct wait_paths *w);

struct ending {
	uint32_t waker_wait; /* A wait of the thread that ended most; or PROFILE_NONE. */
	bool has_unknown;
};

/* Who ended the waits that a path had in some slots. The profile needs LOAD_HITS. */
struct ending wakers_of_slots(const struct wait_paths *w, const struct wait_path *path,
			      size_t first, size_t end);
