#include "service/source/vitals/gauge.h"

void gauge_start(struct gauge *g, const struct reading *r, bool from_zero, uint64_t time_ns)
{
	*g = (struct gauge){r->cgroup_id, r->totals, time_ns};
	for (enum counter n = 0; from_zero && n < N_COUNTERS; n++)
		if (n != COUNTER_THROTTLED_ABOVE) /* The ancestors are older. */
			g->booked.of[n] = 0;
}

struct counters gauge_advance(struct gauge *g, const struct reading *r, uint64_t start_ns,
			      uint64_t end_ns)
{
	/* A reading comes a moment after the boundary. The share of that moment is held back, or a
	 * late daemon would show a busy service at 105% and then at 95%. */
	uint64_t from_ns = MAX(g->booked_ns, start_ns);
	double late_share = r->time_ns <= end_ns ? 0
			    : from_ns >= end_ns  ? 1
						 : (double)(r->time_ns - end_ns) /
							  (double)(r->time_ns - from_ns);

	struct counters amounts = {0}, booked = r->totals;
	unsigned comparable = r->cgroup_id == g->cgroup_id ? g->booked.known & booked.known : 0;
	for (enum counter n = 0; n < N_COUNTERS; n++) {
		if (!(comparable & 1U << n) || booked.of[n] < g->booked.of[n])
			continue;
		uint64_t increase = booked.of[n] - g->booked.of[n];
		uint64_t later = MIN((uint64_t)((double)increase * late_share), increase);
		counters_set(&amounts, n, increase - later);
		booked.of[n] -= later;
	}
	*g = (struct gauge){r->cgroup_id, booked,
			    MAX(amounts.known ? g->booked_ns : r->time_ns, end_ns)};
	return amounts;
}
