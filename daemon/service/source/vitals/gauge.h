/* A gauge divides the increase of a cgroup's totals among slots. Nothing is counted twice, and what
 * it holds back goes to the next slot. */
#pragma once

#include "service/source/vitals/meters.h"

struct gauge {
	uint64_t cgroup_id;
	struct counters totals; /* As of `time_ns`. */
	uint64_t time_ns;
	uint64_t held[N_COUNTERS]; /* The part of them that came after the last slot's end. */
};

/* Starts from the reading's totals, or with `from_zero` from 0, as of `time_ns`. */
void gauge_start(struct gauge *g, const struct reading *r, bool from_zero, uint64_t time_ns);

/* Whether the gauge was not read at the start of the slot, so that the amounts which it gives next
 * may be from earlier slots. */
static inline bool gauge_has_gap(const struct gauge *g, uint64_t start_ns)
{
	return g->time_ns < start_ns;
}

/* Returns the increase up to the slot's end. It is unknown for a counter that is read for the first
 * time or has fallen, and if the reading is of another cgroup. */
struct counters gauge_advance(struct gauge *g, const struct reading *r, uint64_t start_ns,
			      uint64_t end_ns);
