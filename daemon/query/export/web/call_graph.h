/* Who calls whom, pruned to what a person can read. */
#pragma once

#include "query/model/profile.h"

struct call_edge {
	uint32_t caller, callee; /* Functions. */
	uint64_t time_ns;        /* A call that recurs in a stack counts once a sample. */
	bool is_indirect;        /* All of it passes through functions that were pruned. */
};

struct call_graph {
	GArray *functions; /* uint32_t, the heaviest first. */
	GArray *edges;     /* struct call_edge, likewise. */
	unsigned n_functions_sampled;
};

/* Keeps functions with at least that much total time, and calls with a fifth of it. */
struct call_graph *call_graph_new(const struct profile *p, uint64_t min_time_ns);
void call_graph_free(struct call_graph *g);
DEFINE_AUTO_FREE(call_graph)
