/* Writes a flame graph as one SVG file. It is a whole picture where no script runs, as in an <img>
 * or a converter; in a browser its script draws it again from the data, with zoom and search. */
#pragma once

#include "query/profile.h"

struct svg_node {
	const struct profile *profile;   /* The one that `function` belongs to. */
	const struct function *function; /* NULL for the root. */
	uint32_t depth;
	struct cost cost;
};

struct svg_graph {
	const struct profile *profile;
	const struct filter *filter;
	/* In depth-first order, the root first. */
	const struct svg_node *nodes;
	size_t n_nodes;
};

void svg_write(const struct svg_graph *g, struct reply *reply);
