/* Measures the active instances that one target covers.
 *
 * An instance is awake, and is read at each boundary, from its start, from a CPU sample, or from
 * when the stall search suspects it. It stays awake while its counters move, and for one slot more,
 * which stores its last level. The others are not read at all. What such an instance has counted up
 * when it wakes may be from any time since it was last read, so that goes into the slot only if
 * something else shows that it happened there. */
#pragma once

#include "service/slot/draft_labels.h"
#include "service/source/vitals/stall_search.h"

/* Beyond so many, the CPU time of an active instance is that of its samples, and it has no other
 * vitals. */
#define MAX_AWAKE_SERVICES 256

/* The slot that is being ended. */
struct vitals_slot {
	uint64_t start_ns, end_ns;
	uint64_t period_ns; /* Between two samples. */
	uint64_t cpu_ns;    /* The target's. */
	struct draft_labels *labels;
};

/* What the target knows of its selection. */
struct services_scope {
	bool (*covers)(void *context, const struct instance *instance);
	/* Returns the instance that the cgroup belongs to, or NULL. It may bring news. */
	struct instance *(*find)(void *context, const char *path);
	void *context;
};

/* A cgroup that is read in every slot, and has all the instances beneath it. */
struct services_top {
	const char *path; /* NULL if there is none. */
	struct counters amounts;
};

struct services_sum {
	struct counters amounts; /* Bytes are added up. Of the times, this has the longest. */
	bool is_active;          /* Some instance was. */
	bool is_cut;             /* More were active than are measured. */
};

struct services;

struct services *services_new(struct meters *meters, struct vitals_room *room,
			      struct services_scope scope, unsigned n_cpus);
void services_free(struct services *s);

/* See stall_search_survey(). */
void services_survey(struct services *s, const char *top, uint64_t now_ns);
/* An instance has got its first process, has lost its last, or has left the directory. */
void services_note_filled(struct services *s, struct instance *instance, uint64_t time_ns);
void services_note_emptied(struct services *s, struct instance *instance, uint64_t time_ns);
void services_forget(struct services *s, struct instance *instance);
/* Drops all that was read so far, which keeps the time of a pause out of later slots. */
void services_start_over(struct services *s);
bool services_are_awake(const struct services *s);

/* Puts the instances' vitals into the slot. */
struct services_sum services_end_slot(struct services *s, const struct vitals_slot *slot,
				      const struct services_top *top);

/* These put values into the slot. `instance` is NULL for the target's own. */
void vitals_put_amounts(const struct vitals_slot *slot, struct instance *instance,
			const struct counters *amounts);
void vitals_put_rss(const struct vitals_slot *slot, struct instance *instance, uint64_t bytes);
