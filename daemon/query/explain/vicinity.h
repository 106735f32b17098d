/* Narrows `explain --at` to what happened at a moment. All slots that were loaded say what is
 * usual, but only what comes within a few slots of the moment is reported. It is reported whole,
 * however long before or after the moment it goes on. */
#pragma once

#include "query/explain/stalls.h"
#include "query/explain/unusual.h"

/* Drops the runs of unusual slots, and the spans of the stalls, that are not near the moment.
 * `stalls` is from stalls_find(), for the same slots. Returns the index among the profile's slots
 * of the nearest one that was dropped, or SIZE_MAX. */
size_t vicinity_narrow(const struct profile *p, const struct range *moment, struct unusual *u,
		       GArray *stalls);
