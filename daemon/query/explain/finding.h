/* Groups unusual slots into findings. An episode is a run of consecutive unusual slots, and a
 * finding is all the episodes that have the same cause. A job that runs every minute is thus
 * reported once. */
#pragma once

#include "query/explain/cause.h"
#include "query/explain/unusual.h"

/* A run of consecutive unusual slots. `first` and `end` index the judgements of struct unusual. */
struct episode {
	size_t first, end;
	enum verdict verdict;
	bool has_new_mix;
	double level, excess; /* The means over its slots. */
};

struct finding {
	GArray *episodes;           /* struct episode, in order of time. */
	struct episode largest;     /* The episode from which the causes were derived. */
	struct cause_search search; /* For cause_path(). */
	struct cause causes[MAX_CAUSES];
	unsigned n_causes;
};

/* Returns an array of struct finding, the largest first. If episodes remain after `max_findings`
 * findings, they are put in one extra finding that has no causes. */
GArray *findings_new(const struct profile *p, const struct call_tree *tree, const struct unusual *u,
		     unsigned max_findings, struct reply *reply);
