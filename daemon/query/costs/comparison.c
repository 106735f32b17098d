#include "query/costs/comparison.h"

#include <math.h>

/* The critical value of chi-squared with one degree of freedom, at one in a thousand. */
#define MAX_NOISE_DEVIANCE 10.83

void exposure_add(struct exposure *e, const struct slot_summary *slot)
{
	e->active_ns += (double)slot->active_ns * (double)slot_summary_weight(slot);
	e->n_ticks += (double)slot->active_ns / (double)MAX(slot->period_ns, 1);
}

void exposure_add_once(struct exposure *e, const struct profile_slot *slot)
{
	struct slot_summary own = slot->summary;
	own.active_ns -= slot->shared_ns;
	exposure_add(e, &own);
}

struct exposure exposure_of(const struct profile *p)
{
	struct exposure e = {0};
	for (guint i = 0; i < p->slots->len; i++)
		exposure_add_once(&e, profile_slot(p, i));
	return e;
}

struct comparison comparison_of(const struct profile *p)
{
	return (struct comparison){exposure_of(p->baseline), exposure_of(p)};
}

double comparison_deviance(double k, double n, double p)
{
	double hits = k > 0 ? k * log(k / (n * p)) : 0;
	double misses = k < n ? (n - k) * log((n - k) / (n * (1 - p))) : 0;
	return fmax(2 * (hits + misses), 0);
}

double exposure_percent(const struct exposure *e, uint64_t time_ns)
{
	return e->active_ns > 0 ? 100 * (double)time_ns / e->active_ns : 0;
}

/* Tests whether a difference is more than sampling noise. If nothing has changed, the samples of
 * both ranges together divide between the ranges in the same ratio as the timer ticks do. So the
 * number in the second range is binomial, and its deviance measures how far it is from what was
 * expected. Unlike a test on standard deviations, this works for a handful of samples and for
 * ranges of unequal length. */
static struct change compare(const struct comparison *c, uint64_t before_ns, uint64_t after_ns)
{
	/* For CPU time, n_before and n_after are the numbers of samples. Off-CPU samples differ in
	 * weight, so for them these are only the time expressed in ticks. */
	double before = exposure_percent(&c->before, before_ns);
	double after = exposure_percent(&c->after, after_ns);
	double n_before = before / 100 * c->before.n_ticks,
	       n_after = after / 100 * c->after.n_ticks;
	double chance = c->after.n_ticks / fmax(c->before.n_ticks + c->after.n_ticks, 1e-9);
	double surprise = 0;
	if (chance > 0 && chance < 1)
		surprise = comparison_deviance(n_after, n_before + n_after, chance);
	return (struct change){before, after, surprise, surprise <= MAX_NOISE_DEVIANCE};
}

struct change comparison_self(const struct comparison *c, const struct cost *before,
			      const struct cost *after)
{
	return compare(c, before->self_ns, after->self_ns);
}

struct change comparison_total(const struct comparison *c, const struct cost *before,
			       const struct cost *after)
{
	return compare(c, before->total_ns, after->total_ns);
}

struct cost *comparison_baseline_costs(const struct profile *p, const struct call_tree *tree)
{
	struct cost *costs = g_new0(struct cost, tree->n_nodes);
	for (guint i = 0; i < p->stacks->len; i++)
		cost_add(&costs[tree->node_of_stack[i]], &profile_stack(p->baseline, i)->cost);
	return costs;
}
