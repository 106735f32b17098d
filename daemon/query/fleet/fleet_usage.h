/* Adds up a fleet's vitals, events and services into the rows of `timeline` and `services`.
 *
 * Amounts are multiplied by their hosts' weights, and events are not. Memory is the mean over the
 * hosts that have any. It is a level, which an idle instance does not report, so it carries forward
 * from step to step. */
#pragma once

#include "query/read/merged.h"
#include "query/report/service_table.h"

struct fleet_grouping {
	bool by_service, by_container, by_host;
};

struct fleet_usage {
	uint64_t step;
	/* Its duration is for how long its hosts recorded the service, weighted and added up. */
	struct service_row row;
};

/* Returns an array of struct fleet_usage, in order of steps. It has a row for each step and group
 * that the part has anything for and the filter wants. `p` owns the strings. */
GArray *fleet_usage_collect(const struct merged_part *part, const struct filter *filter,
			    struct fleet_grouping grouping, struct profile *p);
