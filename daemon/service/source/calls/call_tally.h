/* Turns a call counter's running totals into counts for each slot, and watches the overhead of the
 * probes. */
#pragma once

#include "base/clock.h"
#include "service/slot/draft.h"
#include "service/source/calls/call_probes.h"

/* The probes' overhead is limited by a leaky bucket. Each hit adds its estimated cost to a debt,
 * which is paid off at CALL_MAX_PERCENT of a core. The count is stopped when the debt exceeds
 * CALL_BURST_NS. */
#define CALL_MAX_PERCENT 20
#define CALL_BURST_NS (1500 * NSEC_PER_MSEC)

struct call_tally {
	const struct call_plan *plan;
	struct call_counter *counter;

	uint64_t stored[CALLS_MAX_PROBES]; /* Each probe's hits as of the last slot's end. */
	/* Maps each struct interpreted_callee that matches a glob to its total calls as of the last
	 * slot's end. */
	GHashTable *interpreted;
	uint64_t n_missed;

	/* As in struct call_coverage, except that had_gaps covers the time since the last slot's
	 * end. */
	uint64_t n_starts;
	bool had_gaps, has_gaps;

	uint64_t charged[CALLS_MAX_PROBES]; /* Each probe's hits as of charged_ns. */
	uint64_t charged_ns, debt_ns;
};

/* Starts the tally. Calls that the probes have counted before this are left out. */
void call_tally_start(struct call_tally *t, const struct call_plan *plan,
		      struct call_counter *counter, const struct call_coverage *coverage,
		      uint64_t now_ns);
void call_tally_clear(struct call_tally *t);

/* Notes the gaps that a later round of call_probes_follow() has found. */
void call_tally_cover(struct call_tally *t, const struct call_coverage *coverage);
/* Adds the calls since the previous slot to the draft. */
void call_tally_fill(struct call_tally *t, struct draft *d);
/* Returns whether there is anything to report: the plan has a native probe, or an interpreted
 * function that matches was called. */
bool call_tally_has_counts(const struct call_tally *t);
/* Charges the hits since the previous call. Returns a sentence if the overhead is too high, or else
 * NULL. The caller g_free()s it. */
char *call_tally_check_cost(struct call_tally *t, uint64_t now_ns);
