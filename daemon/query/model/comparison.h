/* Compares time in two sets of slots, such as a profile and its baseline. They may differ in length
 * and in frequency, so time counts per second of active time.
 *
 *   struct comparison c = comparison_of(p);
 *   g_autofree struct cost *before = comparison_baseline_costs(p, tree);
 *   struct change change = comparison_total(&c, &before[n], &tree->nodes[n].cost); */
#pragma once

#include "query/model/call_tree.h"

/* How long something was watched. */
struct exposure {
	double active_ns; /* Multiplied by host weights, as time is. */
	double n_ticks;   /* The samples that one busy core would have given. */
};

void exposure_add(struct exposure *e, const struct slot_summary *slot);
struct exposure exposure_of(const struct profile *p);
/* The time in percent of one core. */
double exposure_percent(const struct exposure *e, uint64_t time_ns);

struct comparison {
	struct exposure before, after;
};

/* Of a profile that has a baseline. */
struct comparison comparison_of(const struct profile *p);

struct change {
	double before, after; /* In percent of one core. */
	/* How unlikely sampling alone is to give such a difference: about the square of its size in
	 * standard deviations. */
	double surprise;
	bool is_noise; /* Chance gives it more often than once in a thousand times. */
};

struct change comparison_self(const struct comparison *c, const struct cost *before,
			      const struct cost *after);
struct change comparison_total(const struct comparison *c, const struct cost *before,
			       const struct cost *after);

/* The baseline's cost for each node of a tree of `p`. That tree has the baseline's stacks too, at
 * no cost where they are gone. The caller g_free()s the result. */
struct cost *comparison_baseline_costs(const struct profile *p, const struct call_tree *tree);

/* The deviance of k hits in n tries from a chance of p, which lies strictly between 0 and 1. */
double comparison_deviance(double k, double n, double p);
