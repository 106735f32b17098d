/* Adds the exact call counts that slots hold to a profile, together with the sampled time that
 * belongs to those calls.
 *
 * A function may be counted in only some slots of a range. Dividing its time in the whole range by
 * its count would then overstate the time per call, so struct function_calls keeps times of its
 * own, taken only from the slots in which the function was counted. */
#pragma once

#include "query/names/namer.h"

/* For each slot that counted calls, the loader calls call_counts_add_slot() and then
 * call_counts_add_sample() for each of the slot's samples. `frames` holds the sample's frames as
 * uint32_t, outermost first. */
void call_counts_add_slot(struct profile *p, struct namer *namer, const struct source *source,
			  const struct slot_tables *tables, const struct slot *slot);
void call_counts_add_sample(struct profile *p, const struct slot_tables *tables,
			    const struct slot_sample *stored, const GArray *frames);

/* Whether call counts are still meaningful under the filter. A count covers all threads and
 * callers, so it does not match the samples of a filter that selects threads or stacks. */
bool call_counts_survive(const struct filter *filter);

/* Sets the cell num_calls and, if there were any calls, the self and total time per call. Sets
 * nothing if the function was not counted. */
void call_counts_put_cells(json_t *cells, const struct function *f);
/* Warns if calls were counted in only some slots of the range. Exports need this, because their
 * times cover the whole range. */
void call_counts_warn_if_partial(const struct profile *p, struct reply *reply);
