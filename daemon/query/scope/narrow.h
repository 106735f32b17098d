/* Narrows a slot to what counts in a request: the services that it wants (wanted.h), without what
 * another target has too (overlap.h). Whatever reads slots does this first, and can then treat the
 * slot as if nothing else had been recorded.
 *
 * A narrowed summary has the CPU time, samples, truncated stacks and waits of what counts. Its
 * other fields, such as the losses and the active time, remain the target's. */
#pragma once

#include "query/read/merged.h"
#include "query/read/source.h"
#include "query/reply/request.h"

enum narrowing {
	NARROW_COUNTS,  /* The slot counts as it now is. */
	NARROW_EMPTY,   /* Likewise, but it has no sample that counts, so it need not be decoded. */
	NARROW_COVERED, /* Another target's slot stands in for it. Leave it out. */
	/* Only for a sum of slots: what counts differs between them. Narrow them one by one. */
	NARROW_MIXED,
};

/* Whether narrow_slot() can change anything. If not, a reader can spare itself the values. */
static inline bool narrow_is_needed(const struct request *request)
{
	return request->overlap || filter_picks_services(&request->filter);
}

/* Narrows the summary and the values, which may be NULL, in place. Values and events whose labels
 * do not count are removed. Those without labels are the target's, and are removed if the filter
 * picks services. The summary must have its corrected date, as scan_range() gives it. It may be a
 * sum of slots (n_more_slots), whose values are sums too. */
enum narrowing narrow_slot(const struct request *request, const struct source *source,
			   struct slot_summary *summary, struct slot_values *values);

/* Whether a thread counts in the slot that was narrowed last, which has this number. */
bool narrow_keeps_thread(const struct request *request, const struct source *source,
			 uint64_t number, const char *labels, uint32_t tid);

/* Narrows the summaries in a fleet's sums to the filter's services, by adding up their samples. */
void narrow_merged(const struct filter *filter, struct merged *m);
