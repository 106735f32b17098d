/* Detects one target's incidents: OOM kills, deaths by signal, unit failures and sustained high CPU
 * use. Events are noted as they happen. Once their slot has its number, this module says which
 * range of slots to pin, and for which service. All times are passed in as arguments; it reads no
 * clock. */
#pragma once

#include "config/settings.h"
#include "service/discovery/instance.h"
#include "store/folder/pins.h"
#include "store/slot/slot.h"

/* So many instances and causes are told apart within a slot. Further events name no service. */
#define INCIDENTS_MAX_PENDING 64

/* A run of consecutive slots whose CPU use was above cpu_above. */
struct cpu_spell {
	uint64_t length_ns, first_slot;
	int64_t start_wall_ns;
	bool is_pinned;
};

/* Initialize this with zeros. */
struct incidents {
	GArray *pending; /* The events whose slot has not ended yet, or NULL. */
	struct cpu_spell target_spell;
	GHashTable *service_spells; /* By service, or NULL. */
};

/* Frees what the struct holds and zeroes it, so that it can be used again. */
void incidents_clear(struct incidents *i);

/* Notes an event. `cause` is EVENT_OOM_KILL, EVENT_SIGNAL or EVENT_UNIT_FAILED, and `instance` may
 * be NULL. */
void incidents_note(struct incidents *i, struct instance *instance, const char *cause,
		    uint64_t time_ns, const char *detail);

typedef void incidents_fn(void *context, const struct pin *incident);

/* Calls `on_incident` for each incident in the slot. Call it for every slot, in order. `start_ns`
 * is the slot's start on the monotonic clock. */
void incidents_end_slot(struct incidents *i, const struct incident_settings *rules,
			uint64_t slot_duration_ns, const struct slot *slot, uint64_t start_ns,
			incidents_fn *on_incident, void *context);
