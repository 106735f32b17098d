#include "service/source/vitals/gauge.h"

void gauge_start(struct gauge *g, const struct reading *r, bool from_zero, uint64_t time_ns)
{
	*g = (struct gauge){r->cgroup_id, r->totals, time_ns};
	for (enum counter n = 0; from_zero && n < N_COUNTERS; n++)
		if (n != COUNTER_THROTTLED_ABOVE) /* The ancestors are older. */
			g->totals.of[n] = 0;
}

/* A reading comes a moment after the boundary. The share of that moment is held back, or a late
 * daemon would show a busy service at 105% and then at 95%. */
static double late_share(uint64_t from_ns, uint64_t end_ns, uint64_t read_ns)
{
	if (read_ns <= end_ns)
		return 0;
	return from_ns >= end_ns ? 1 : (double)(read_ns - end_ns) / (double)(read_ns - from_ns);
}

struct counters gauge_advance(struct gauge *g, const struct reading *r, uint64_t start_ns,
			      uint64_t end_ns)
{
	double share = late_share(MAX(g->time_ns, start_ns), end_ns, r->time_ns);
	struct gauge next = {r->cgroup_id, r->totals, MAX(r->time_ns, end_ns)};
	struct counters amounts = {0};
	unsigned comparable = r->cgroup_id == g->cgroup_id ? g->totals.known & r->totals.known : 0;
	for (enum counter n = 0; n < N_COUNTERS; n++) {
		if (!(comparable & 1U << n) || r->totals.of[n] < g->totals.of[n])
			continue;
		uint64_t increase = r->totals.of[n] - g->totals.of[n];
		next.held[n] = MIN((uint64_t)((double)increase * share), increase);
		counters_set(&amounts, n, g->held[n] + increase - next.held[n]);
	}
	*g = next;
	return amounts;
}
