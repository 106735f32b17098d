/* Finds the functions that account for a difference between two sets of slots.
 *
 * Every caller of a function that grew has grown too, and its callees have each grown by a part. So
 * the cause is not what changed most, but what changed most surprisingly: the call that is new. */
#pragma once

#include "query/model/comparison.h"

#define MAX_CAUSES 3
#define MAX_CAUSE_LEAVES 3

struct cause {
	uint32_t function;
	bool is_self; /* Its own code changed, rather than the function with all that it calls. */
	struct change change;
	uint32_t node;     /* The call of it that changed most. */
	uint32_t end_node; /* That one, or the deepest beneath it that has most of the change. */
	double node_share; /* Of the change, from 0 to 1, how much is in `node`. */
	/* Whose own time changed most beneath it, and by what percentage of a core. */
	struct {
		uint32_t function;
		double percent;
	} leaves[MAX_CAUSE_LEAVES];
	unsigned n_leaves;
};

struct cause_search {
	const struct profile *profile;
	const struct call_tree *tree; /* By function. */
	struct comparison comparison;
	const uint64_t *before_ns, *after_ns; /* Self time, for each node. */
	bool of_growth;                       /* Or of a fall. */
};

/* Returns how many it found, the chief one first. No sample counts for two. The first may be within
 * sampling noise. */
unsigned causes_find(const struct cause_search *search, struct cause causes[MAX_CAUSES]);

/* Appends "... > serve > handle > memcpy": the last calls that lead to the cause, and on to its
 * `end_node`. With `whole`, every call, joined as in folded stacks. */
void cause_path(const struct cause_search *search, const struct cause *cause, bool whole,
		GString *path);
