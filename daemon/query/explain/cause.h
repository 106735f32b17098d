/* Finds the functions that account for the difference between two sets of slots. `explain` and
 * `diff` report them as causes.
 *
 * Ranking by the size of the change would blame main(): every caller of a function that grew has
 * grown too, and each of its callees has grown by a part of the amount. So a cause is chosen by its
 * surprise, which measures how unlikely sampling noise is to give the change (see struct change).
 * The same added time is far more surprising in a call that is new than in a caller that was busy
 * already. */
#pragma once

#include "query/costs/comparison.h"

#define MAX_CAUSES 3
#define MAX_CAUSE_LEAVES 3

struct cause {
	uint32_t function;
	/* True if the change is in the function's self time, false if it is in its total time. */
	bool is_self;
	struct change change;
	uint32_t node; /* The call tree node in which the function changed most. */
	/* The deepest node, at or below `node`, that still holds most of that node's change. */
	uint32_t end_node;
	double node_share; /* The fraction of the change that is in `node`, from 0 to 1. */
	/* The functions within the cause whose self time changed most, and by how many percent of a
	 * core. */
	struct {
		uint32_t function;
		double percent;
	} leaves[MAX_CAUSE_LEAVES];
	unsigned n_leaves;
};

struct cause_search {
	const struct profile *profile;
	const struct call_tree *tree; /* Built with MERGE_BY_FUNCTION. */
	struct comparison comparison;
	const uint64_t *before_ns, *after_ns; /* The self time of each node of the tree. */
	bool of_growth;                       /* True to explain growth, false to explain a fall. */
};

/* Fills `causes`, the main cause first, and returns their number. No sample counts toward two
 * causes. Only the first cause may be within sampling noise. */
unsigned causes_find(const struct cause_search *search, struct cause causes[MAX_CAUSES]);

/* Appends the call path of a cause, such as "... > serve > handle > memcpy". It shows the last
 * calls that lead to the cause and continues to its `end_node`. With `whole`, it shows every call,
 * joined by semicolons as in folded stacks. */
void cause_path(const struct cause_search *search, const struct cause *cause, bool whole,
		GString *path);
