/* Visits the slots of a range, and warns the client about any that are missing or unreadable. It
 * reads only the files of the range and, for a range of time, the few that a binary search probes.
 * Slots are passed on with their corrected dates: see store/folder/dates.h. */
#pragma once

#include "query/read/source.h"
#include "query/reply/request.h"

struct scan_visitor {
	/* Receives the pack's slots from index `first` up to but not including `end`. There is at
	 * least one. It returns an error only if the pack is damaged. */
	int (*visit)(void *context, const struct source *source, struct pack *pack, size_t first,
		     size_t end);
	void *context;
};

/* Visits the range source by source, in order of slot numbers. If no source has a slot in the
 * range, sends the error to the client and fails. RANGE_AFTER alone may be empty. */
int scan_range(GPtrArray *sources, const struct range *range, struct reply *reply,
	       const struct scan_visitor *visitor);
