/* Has ClickHouse add up the slots of a selection, and writes the result for profd-query in the
 * format of store/fleet/fleet_rows.h. The size of the result grows with the number of distinct
 * stacks, and not with the length of the range. */
#pragma once

#include "fleet/read/fleet_selection.h"
#include "fleet/read/select.h"

struct merge_plan {
	const char *service; /* A target or a service. Only with lists_services may it be NULL. */
	bool lists_services;
	bool wants_values;           /* The vitals and events. */
	bool wants_labels;           /* The labels of the threads. It needs SPLITS_THREAD. */
	bool wants_cpu, wants_waits; /* With neither, only the summaries are fetched. */
	unsigned splits;             /* enum fleet_split */
	unsigned step_s;             /* With SPLITS_STEP. */
};

struct merge;

struct merge *merge_new(struct selector *selector);
void merge_free(struct merge *m);
DEFINE_AUTO_FREE(merge)

/* Adds the sums of one selection. Call it for the baseline, if there is one, and then for the
 * range. Returns -ENODATA, with no message, if the selection has no slot. */
int merge_add_part(struct merge *m, const struct merge_plan *plan, const struct fleet_selection *s,
		   char **ret_error);
/* Fetches the stacks and frames that the parts refer to. Returns the descriptor of an in-memory
 * file with the whole result. */
int merge_finish(struct merge *m, const struct merge_plan *plan, char **ret_error);
