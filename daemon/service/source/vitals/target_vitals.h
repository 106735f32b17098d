/* Measures one target: its own vitals, and through services.h those of its instances.
 *
 * Its own come from /proc for the whole host, and from its cgroup if it has one. With several
 * cgroups, or in a slot in which its cgroup came or went, they are made from its instances'. A
 * target that selects processes has only their memory. An idle target stores nothing. With one
 * cgroup or none, it also reads nothing while none of its tasks runs or stalls. */
#pragma once

#include "service/source/vitals/services.h"

/* What a target selects at present. */
struct target_extent {
	bool is_host;
	GPtrArray *paths; /* Its cgroups that have processes, none beneath another. */
};

struct target_scope {
	struct services_scope services;
	/* These are given services.context, and the caller unrefs their arrays. The first returns
	 * false, and the second NULL, once the selection has ended. */
	bool (*get_extent)(void *context, struct target_extent *ret);
	GArray *(*list_members)(void *context); /* pid_t */
};

struct target_vitals;

/* Takes the first readings. */
struct target_vitals *target_vitals_new(struct meters *meters, struct vitals_room *room,
					struct target_scope scope, unsigned n_cpus,
					uint64_t now_ns);
void target_vitals_free(struct target_vitals *t);
struct services *target_vitals_services(struct target_vitals *t);

/* Puts the vitals into the slot. Returns false if some active instances were left out. */
bool target_vitals_end_slot(struct target_vitals *t, const struct vitals_slot *slot,
			    bool is_present);
/* Drops all that was read so far, which keeps the time of a pause out of later slots. */
void target_vitals_start_over(struct target_vitals *t);
