/* Exact call counts in a profile: adding up those that slots hold, and the times to go with them.
 */
#pragma once

#include "query/names/namer.h"

/* For the loader. First come a slot's counts, and then each of its samples. */
void call_counts_add_slot(struct profile *p, struct namer *namer, const struct source *source,
			  const struct slot_tables *tables, const struct slot *slot);
void call_counts_add_sample(struct profile *p, const struct slot_tables *tables,
			    const struct slot_sample *stored, const GArray *frames);

/* A count is of all threads and callers, so it says nothing about the samples that these keep. */
bool call_counts_survive(const struct filter *filter);

/* Sets num_calls, and the two times per call if there were calls. Nothing if it was not counted. */
void call_counts_put_cells(json_t *cells, const struct function *f);
/* For exports, whose times are of the whole range: warns if the counts are of only a part. */
void call_counts_warn_if_partial(const struct profile *p, struct reply *reply);
