/* Gathers unusual slots into findings: runs of slots that have one cause, so that a job which runs
 * every minute is told of once. */
#pragma once

#include "query/explain/cause.h"
#include "query/explain/unusual.h"

/* Consecutive unusual slots. Indexes count among the slots that were judged. */
struct episode {
	size_t first, end;
	enum verdict verdict;
	bool has_new_mix;
	double level, excess; /* The means over its slots. */
};

struct finding {
	GArray *episodes;           /* In order of time. */
	struct episode largest;     /* The causes are this one's. */
	struct cause_search search; /* For cause_path(). */
	struct cause causes[MAX_CAUSES];
	unsigned n_causes;
};

/* The findings, the largest first. Once there are `max_findings`, the episodes that are left make
 * one more, with no causes. */
GArray *findings_new(const struct profile *p, const struct call_tree *tree, const struct unusual *u,
		     unsigned max_findings, struct reply *reply);
