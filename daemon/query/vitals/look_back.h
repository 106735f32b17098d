/* Finds the levels with which a range begins. An idle instance is not measured, so its memory is in
 * the last slot in which it ran, which may lie before the range. */
#pragma once

#include "query/read/source.h"
#include "query/vitals/roster.h"

/* Whether a level may be carried from one slot to the other. Across a gap, an exit may have been
 * missed. */
static inline bool look_back_connects(const struct slot_summary *before,
				      const struct slot_summary *after)
{
	return after->number == before->number + 1 && sums_gap_ns(before, after) == 0;
}

/* Whether exits may have been missed in these slots, which ends all earlier levels. */
static inline bool look_back_ends_at(const struct slot_summary *s)
{
	return s->paused_ns || !s->active_ns;
}

/* Sets the roster's levels, which must all be unknown, to those just before the slot `first`. With
 * `is_for_target`, only the target's own level matters if it has one, which is far less work. It
 * changes the sums that the roster reads from. */
void look_back(struct roster *r, const struct source *source, const struct slot_summary *first,
	       bool is_for_target);
