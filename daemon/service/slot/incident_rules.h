/* One target's rules for incidents: notes events as they happen, and when their slot has its
 * number, says which range to pin. It is told every time, and reads no clock. */
#pragma once

#include "bpf/shared/records.h"
#include "config/settings.h"
#include "store/folder/pins.h"
#include "store/slot/slot.h"

enum incident_cause {
	INCIDENT_OOM_KILL,
	INCIDENT_SIGNAL,
	INCIDENT_UNIT_FAILED,
	N_EVENT_CAUSES,
};

/* Zeroed at first. */
struct incidents {
	/* Those that wait for their slot to end. Of each cause, only the first is described. */
	struct incident_events {
		uint64_t n, time_ns;
		char *detail;
	} events[N_EVENT_CAUSES];
	uint64_t last_dead_pid;

	/* The slots in a row that were above cpu_above. */
	uint64_t hot_ns, hot_first_slot;
	int64_t hot_start_wall_ns;
	bool hot_pinned;

	char *unit_result; /* NULL unless it is a failure. */
	bool unit_failure_noted;
};

/* Leaves it as it was at first. */
void incidents_clear(struct incidents *i);

/* A MEMBER_KILLED or MEMBER_OOM_KILLED. */
void incidents_note_death(struct incidents *i, const struct member_record *record);
/* systemd tells a unit's Result, and then when its state last changed. Call the second only for a
 * change since the recording began. */
void incidents_note_unit_result(struct incidents *i, const char *result);
void incidents_note_unit_change(struct incidents *i, const char *unit, uint64_t time_ns);

typedef void incidents_fn(void *context, const struct pin *incident);

/* Takes each slot in order, with the monotonic time of its start. */
void incidents_end_slot(struct incidents *i, const struct incident_settings *rules,
			uint64_t slot_duration_ns, const struct slot_summary *slot,
			uint64_t start_ns, incidents_fn *on_incident, void *context);
