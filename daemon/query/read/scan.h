/* Visits the slots of a range, and tells the client what the range lacks. It reads only the files
 * of the range and, for a range of time, the few that a binary search meets. Slots come with their
 * corrected dates: see store/folder/dates.h. */
#pragma once

#include "query/read/source.h"
#include "query/reply/request.h"

struct scan_visitor {
	/* Gets the slots from `first` up to but not including `end`, which are at least one. An
	 * error means that the pack is damaged. */
	int (*visit)(void *context, const struct source *source, struct pack *pack, size_t first,
		     size_t end);
	void *context;
};

/* Goes source by source, in order of slot numbers. If the range is wholly absent, sends the error.
 */
int scan_range(GPtrArray *sources, const struct range *range, struct reply *reply,
	       const struct scan_visitor *visitor);
