/* Builds the graph of which functions call which, pruned to a size that a person can read. */
#pragma once

#include "query/model/profile.h"

struct call_edge {
	uint32_t caller, callee; /* Indexes of functions. */
	uint64_t time_ns;        /* A call that recurs in a stack counts once a sample. */
	/* True if all of the time passes through functions that were left out of the graph. */
	bool is_indirect;
};

struct call_graph {
	GArray *functions; /* uint32_t, the heaviest first. */
	GArray *edges;     /* struct call_edge, the heaviest first. */
	unsigned n_functions_sampled;
};

/* Keeps the functions whose total time is at least `min_time_ns`, and the calls with at least a
 * fifth of that, up to a fixed number of each. A function always keeps its heaviest caller. */
struct call_graph *call_graph_new(const struct profile *p, uint64_t min_time_ns);
void call_graph_free(struct call_graph *g);
DEFINE_AUTO_FREE(call_graph)
