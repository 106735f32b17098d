/* Detects one target's incidents: OOM kills, deaths by signal, unit failures and sustained high CPU
 * use. Events are noted as they happen. Once their slot has its number, this module says which
 * range of slots to pin. All times are passed in as arguments; it reads no clock. */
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

/* Initialize this with zeros. */
struct incidents {
	/* The events whose slot has not ended yet, by cause. Only the first of each cause has its
	 * time and description kept. */
	struct incident_events {
		uint64_t n, time_ns;
		char *detail;
	} events[N_EVENT_CAUSES];
	uint64_t last_dead_pid;

	/* The current run of consecutive slots whose CPU use was above cpu_above. */
	uint64_t hot_ns, hot_first_slot;
	int64_t hot_start_wall_ns;
	bool hot_pinned;

	char *unit_result; /* The unit's Result if that is a failure, or else NULL. */
	bool unit_failure_noted;
};

/* Frees what the struct holds and zeroes it, so that it can be used again. */
void incidents_clear(struct incidents *i);

/* Notes a record whose event is MEMBER_KILLED or MEMBER_OOM_KILLED. */
void incidents_note_death(struct incidents *i, const struct member_record *record);
/* systemd announces a unit's Result first, and then the time of its last state change. Call
 * incidents_note_unit_change() only for a change since the recording began. */
void incidents_note_unit_result(struct incidents *i, const char *result);
void incidents_note_unit_change(struct incidents *i, const char *unit, uint64_t time_ns);

typedef void incidents_fn(void *context, const struct pin *incident);

/* Calls `on_incident` for each incident in the slot. Call it for every slot, in order. `start_ns`
 * is the slot's start on the monotonic clock. */
void incidents_end_slot(struct incidents *i, const struct incident_settings *rules,
			uint64_t slot_duration_ns, const struct slot_summary *slot,
			uint64_t start_ns, incidents_fn *on_incident, void *context);
