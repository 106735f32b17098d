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
	/* Optional. Receives the stored sums of a pack that is wholly
	 * in the range. If it returns true, the pack itself is neither read nor visited. */
	bool (*visit_sums)(void *context, const struct pack_sums *sums,
			   const struct source *source);
	/* Optional. The scan of a source ends once this is true. */
	const bool *is_done;
};

/* Visits the range source by source, in order of slot numbers. If no source has a slot in the
 * range, sends the error to the client and fails. RANGE_AFTER alone may be empty. */
int scan_range(GPtrArray *sources, const struct range *range, struct reply *reply,
	       const struct scan_visitor *visitor);
/* Visits the range in one source, and tells nobody what is missing or damaged. */
void scan_quietly(const struct source *source, const struct range *range,
		  const struct scan_visitor *visitor);

/* Like source_read(), but corrects the slots' dates. */
int scan_read(const struct source *source, const struct dates *dates, size_t index,
	      struct pack **ret);
/* Like source_read_sums(), but corrects the runs' dates. */
int scan_read_sums(const struct source *source, const struct dates *dates, size_t index,
		   struct pack_sums **ret);
/* Finds the first and the last slot of a range, without reading what lies between. Returns false
 * if it has none. */
bool scan_find_ends(const struct source *source, const struct range *range,
		    struct slot_summary *ret_first, struct slot_summary *ret_last);
