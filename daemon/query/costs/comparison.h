/* Compares time in two sets of slots, such as a profile and its baseline, and tells a real change
 * from sampling noise. The sets may differ in length and in frequency, so time is counted per
 * second of active recording.
 *
 *   struct comparison c = comparison_of(p);
 *   g_autofree struct cost *before = comparison_baseline_costs(p, tree);
 *   struct change change = comparison_total(&c, &before[n], &tree->nodes[n].cost); */
#pragma once

#include "query/costs/call_tree.h"

/* How long a set of slots was recording. */
struct exposure {
	double active_ns; /* Multiplied by host weights, as time is. */
	double n_ticks;   /* The samples that one busy core would have given. */
};

void exposure_add(struct exposure *e, const struct slot_summary *slot);
/* The same, but time in which several targets recorded one host counts once. */
void exposure_add_once(struct exposure *e, const struct profile_slot *slot);
struct exposure exposure_of(const struct profile *p);
/* Returns the time as a percentage of one core. */
double exposure_percent(const struct exposure *e, uint64_t time_ns);

struct comparison {
	struct exposure before, after;
};

/* `p` must have a baseline. */
struct comparison comparison_of(const struct profile *p);

struct change {
	double before, after; /* In percent of one core. */
	/* How unlikely it is that sampling alone gives such a difference. This is about the square
	 * of the difference in standard deviations. */
	double surprise;
	/* Chance alone gives such a difference more than once in a thousand times. */
	bool is_noise;
};

struct change comparison_self(const struct comparison *c, const struct cost *before,
			      const struct cost *after);
struct change comparison_total(const struct comparison *c, const struct cost *before,
			       const struct cost *after);

/* Returns the baseline's cost for each node of a call tree of `p`. That tree also has the stacks
 * that occur only in the baseline, with a cost of zero. The caller g_free()s the result. */
struct cost *comparison_baseline_costs(const struct profile *p, const struct call_tree *tree);

/* Returns the binomial deviance of k hits in n tries, if each has the probability p. That must lie
 * strictly between 0 and 1. */
double comparison_deviance(double k, double n, double p);
