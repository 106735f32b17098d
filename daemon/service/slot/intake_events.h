/* Puts events into a target's slots, and notes those that are incidents.
 *
 * A slot holds a bounded number of events, and fewer of one kind for one instance, so that a storm
 * in one service does not hide the others. What does not fit is counted in the slot. It still
 * counts in an incident. */
#pragma once

#include "service/slot/intake.h"

#define EVENTS_MAX_IN_SLOT 256
/* Starts and exits stop here, to leave room for the rarer kinds. */
#define EVENTS_MAX_ORDINARY 192
#define EVENTS_MAX_ALIKE 8

/* Whether the target takes events now. The functions that add one do nothing unless it does. */
static inline bool intake_takes_events(const struct intake *in)
{
	return in && in->selection && !in->is_paused && in->series.drafts.head;
}

/* Adds an event to the slot of its time, or to the oldest that is not written yet. Its time_ns is
 * on the monotonic clock, and its labels are those of `instance`, which may be NULL. */
void intake_add_event(struct intake *in, struct instance *instance, const struct slot_event *event);
/* Has a complete draft say how many events it lacks. */
void intake_finish_events(struct draft *d);
/* Adds a record whose event is MEMBER_KILLED or MEMBER_OOM_KILLED. */
void intake_add_death(struct intake *in, const struct member_record *record);
void intake_add_unit_failure(struct intake *in, struct instance *instance, const char *unit,
			     const char *result, uint64_t time_ns);
/* Adds the start or the exit of a pid, comm or exe target, if the record that has just been applied
 * has made it one. */
void intake_add_coming_or_going(struct intake *in, const struct member_record *record,
				bool was_present);
