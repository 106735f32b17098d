/* The instances that a query has met, each with its service and its level of memory.
 *
 * A pack names labels and values by its own indexes. The roster translates those once for each
 * pack, and then sorts a run's values by instance with array lookups alone. */
#pragma once

#include "query/reply/request.h"
#include "query/vitals/usage.h"
#include "store/pack/pack_sums.h"

/* The resident memory of one instance, or of several together. */
struct level {
	uint64_t rss_bytes;
	uint32_t n_known; /* The instances that add to it. */
	bool has_ended;   /* Some instance has exited. */
};

/* A service, or with --by container one of its containers. */
struct group {
	const char *service, *container; /* NULL where there is none. */
	struct level level;
	/* These belong to the reader: see periods.c. */
	struct usage usage;
	bool is_listed;
	uint64_t stamp;
	const struct group *partner;
	uint64_t slot_cpu_ns;
};

/* What an instance has in the run that was gathered last. */
struct part {
	struct usage usage; /* Its rss_bytes is the last that was measured, if has_peak_rss. */
	uint64_t service_peak;
	uint64_t rss_slot, exit_slot; /* The last slots with a level, and with an exit. */
	uint64_t exit_time_ns;
	bool has_exit;
	bool is_restarted; /* It started again within the slot of that exit. */
	bool counts;       /* The reader decides this. */
};

struct instance {
	const char *labels;
	/* NULL where there is none. In Kubernetes the container is "POD/CONTAINER". */
	const char *service, *container, *image, *pod, *namespace;
	bool is_wanted;
	struct group *of_service, *group; /* These are the same unless containers are apart. */
	struct level level;
	/* The last level that was measured, which outlasts an exit, and the slot of that. */
	uint64_t last_rss_bytes, last_rss_slot;
	bool has_last_rss;
	bool is_settled; /* Its level is known, or it is known to have exited. */

	struct part part;
	uint64_t stamp; /* The run that `part` is of. */
	/* These belong to the reader. */
	struct usage usage;
	bool is_listed;
};

struct roster {
	const struct filter *filter;
	GHashTable *instances, *groups;
	GStringChunk *strings;
	/* The values and events without labels are the target's own. It is in no list. */
	struct instance target;
	struct level wanted_level; /* Of all wanted instances. */
	GPtrArray *settled;        /* struct instance */
	GPtrArray *in_run;         /* Those that have a part. */
	uint64_t stamp;

	const struct pack_sums *sums;
	GPtrArray
		*by_string; /* For each of its strings: an instance, or NULL until it is needed. */
	GByteArray *roles;  /* For each of its strings: what a value of that name is. */
};

struct roster *roster_new(const struct filter *filter);
void roster_free(struct roster *r);
DEFINE_AUTO_FREE(roster)

/* The labels "" stand for the samples that were recorded without labels. */
struct instance *roster_find(struct roster *r, const char *labels);
/* Returns a copy that lives as long as the roster. */
const char *roster_string(struct roster *r, const char *string);

/* Whether the wanted instances that were met are of more than one service. */
bool roster_has_several_services(const struct roster *r);

/* Sets the sums that runs are gathered from. They are borrowed. */
void roster_read_from(struct roster *r, const struct pack_sums *sums);
/* Returns the instance of one of their strings, or for "" the target. */
struct instance *roster_instance_at(struct roster *r, uint32_t labels);
/* Sorts one of their runs into the parts of the target and of the instances in r->in_run. */
void roster_gather(struct roster *r, const struct sums_run *run);
/* Returns the instance's part, and lists it in r->in_run if it had none. */
struct part *roster_part(struct roster *r, struct instance *instance);

/* Takes the levels and exits of the run that was gathered. */
void roster_carry_levels(struct roster *r);
/* The same for a run that lies before those that were taken, so it changes only the instances that
 * those did not settle. Slots below `oldest_slot` are ignored. */
void roster_carry_earlier_levels(struct roster *r, uint64_t oldest_slot);
/* Makes all levels unknown. */
void roster_forget_levels(struct roster *r);

/* Sets the memory at the end of `u`. */
void level_put(const struct level *level, struct usage *u);
