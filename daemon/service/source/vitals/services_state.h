/* What the two files of services.h share. */
#pragma once

#include "service/source/vitals/gauge.h"
#include "service/source/vitals/resident.h"
#include "service/source/vitals/services.h"

/* What one target remembers of an instance. */
struct service {
	struct instance *instance;
	struct gauge gauge;
	/* Other instances lie beneath its home, whose counters therefore are not its own. */
	bool is_outer;
	bool is_awake;
	GList link; /* In `awake`. */
	/* A ring of the instances with the same labels: two runs of a unit, or two users' dbus. */
	struct service *twin;

	uint64_t filled_ns; /* When it started, until a slot has had its vitals. Then it is 0. */
	bool was_active;
	/* When it lost its last process, or 0, and a reading from just after. Its cgroup may be
	 * gone by the boundary. */
	uint64_t emptied_ns;
	struct reading last_reading;

	struct resident resident;
	bool needs_count; /* It was active since the last count of its processes began. */
	uint64_t rss_bytes;

	/* These hold only while a slot is being ended. */
	struct {
		uint64_t sampled_ns;
		struct counters amounts;
		/* What has built up since an earlier slot, or since before the stall search saw it.
		 */
		struct counters claims;
		unsigned measured;
		bool is_suspect, has_level, has_put_level, is_dirty;
	} now;
};

struct services {
	struct meters *meters;
	struct vitals_room *room;
	struct services_scope scope;
	unsigned n_cpus;
	struct stall_search *search;
	GHashTable *by_instance;
	GQueue awake;
};

/* Returns the instance's entry, which is now awake. Returns NULL if the instance has no vitals in
 * this target, and then sets *is_cut if that is for lack of room. */
struct service *services_wake(struct services *s, struct instance *instance, bool *is_cut);
/* This may free the entry. */
void services_put_to_sleep(struct services *s, struct service *v);
