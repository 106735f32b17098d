/* A call tree presents a profile's stacks for a walk from the root, with frames merged by function,
 * line or label. Stacks can be thousands of frames deep, so the nodes are laid out for a plain loop
 * instead of recursion. */
#pragma once

#include "query/model/profile.h"

enum call_tree_merge {
	MERGE_BY_FUNCTION,
	MERGE_BY_LINE,  /* Function, file and line. */
	MERGE_BY_LABEL, /* Functions with the same label merge, as in folded stacks. */
};

enum call_tree_order {
	HEAVIEST_FIRST,
	ALPHABETICAL,
};

struct call_node {
	uint32_t parent;
	uint32_t end;   /* The first node that is not beneath this one. */
	uint32_t depth; /* 0 for the root. */
	uint32_t frame; /* One of the frames merged here. PROFILE_NONE for the root. */
	struct cost cost;
};

/* Nodes are in depth-first order, and node 0 is the root. The children of n are:
 *   for (c = n + 1; c < nodes[n].end; c = nodes[c].end) */
struct call_tree {
	struct call_node *nodes;
	uint32_t n_nodes;
	uint32_t *node_of_stack; /* The node that each of the profile's stacks was merged into. */
};

struct call_tree *call_tree_new(const struct profile *p, enum call_tree_merge merge,
				enum call_tree_order order);
void call_tree_free(struct call_tree *t);
DEFINE_AUTO_FREE(call_tree)
