/* Turns a counter's running totals into each slot's counts, and watches what its probes cost. */
#pragma once

#include "base/clock.h"
#include "service/slot/draft.h"
#include "service/source/calls/call_probes.h"

/* The probes may take this share of a core, after a burst of that much CPU time. */
#define CALL_MAX_PERCENT 20
#define CALL_BURST_NS (1500 * NSEC_PER_MSEC)

struct call_tally {
	const struct call_plan *plan;
	struct call_counter *counter;

	uint64_t stored[CALLS_MAX_PROBES]; /* The totals at the last slot's end. */
	GHashTable *interpreted; /* struct interpreted_callee -> its total then, for those that
				    match. */
	uint64_t n_missed;

	/* As in struct call_coverage, but had_gaps is of the time since the last slot's end. */
	uint64_t n_starts;
	bool had_gaps, has_gaps;

	uint64_t charged[CALLS_MAX_PROBES]; /* The totals at charged_ns. */
	uint64_t charged_ns, debt_ns;
};

/* What the probes have counted so far is left out. */
void call_tally_start(struct call_tally *t, const struct call_plan *plan,
		      struct call_counter *counter, const struct call_coverage *coverage,
		      uint64_t now_ns);
void call_tally_clear(struct call_tally *t);

/* Takes each later round's coverage. */
void call_tally_cover(struct call_tally *t, const struct call_coverage *coverage);
/* Puts the calls since the last slot into this one. */
void call_tally_fill(struct call_tally *t, struct draft *d);
/* Whether any slot has got a count. */
bool call_tally_has_counts(const struct call_tally *t);
/* NULL, or if the probes cost too much, a sentence that says so. The caller g_free()s it. */
char *call_tally_check_cost(struct call_tally *t, uint64_t now_ns);
