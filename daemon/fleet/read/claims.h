/* Decides which target speaks for a service on each host, so that a sample counts once although
 * several targets of a host may have recorded it.
 *
 * A claim says that a target has a share of a service on a host. Claims are ranked: first a target
 * that has the very name that was asked for, then targets that record all of the service, then
 * those that record waits, then those with more of its CPU time. A claim loses the slots that
 * overlap the recorded time of a higher one, unless the two targets are known to have recorded
 * different instances or processes. So where one target ends and another goes on, the answer goes
 * on too. */
#pragma once

#include "fleet/read/fleet_selection.h"
#include "fleet/read/select.h"

struct claim {
	const char *service, *host, *target;
	bool is_named, is_whole, has_waits;
	uint64_t cpu_ns;
	/* Sorted uint32_t: hashes of its instances' labels, and its processes unless it is whole.
	 */
	GArray *instances, *pids;
	GArray *kept; /* struct stretch: the target's recorded time in which the claim holds. */
	bool is_cut;  /* It has lost some of that time, or all. */
};

struct stretch {
	int64_t start_ns, end_ns;
};

struct claims {
	GArray *all;      /* struct claim, sorted by service, host and rank. */
	GHashTable *runs; /* For each host and target, when it was recording. */
	GStringChunk *strings;
};

/* Finds the claims on the service `name`. There are none if only the target of that name has it. */
int claims_on_service(struct selector *selector, const char *name, const struct fleet_selection *s,
		      struct claims **ret, char **ret_error);
/* Finds the claims of the target `name` and on the service `name`, or all if that is NULL. */
int claims_on_all(struct selector *selector, const char *name, const struct fleet_selection *s,
		  struct claims **ret, char **ret_error);
void claims_free(struct claims *c);
DEFINE_AUTO_FREE(claims)

static inline struct claim *claims_at(const struct claims *c, guint index)
{
	return &g_array_index(c->all, struct claim, index);
}

/* Returns for how long some target that speaks for the service was recording on the host. */
uint64_t claims_time_ns(const struct claims *c, const char *service, const char *host);

/* Appends a condition on `shares` that leaves out what the claims have lost. */
void claims_put_shares(GString *sql, const struct claims *c);
/* Appends a condition on `slots` that takes the slots in which some claim holds. */
void claims_put_slots(GString *sql, const struct claims *c);
/* Appends a condition on `slots` that takes each moment of a host once, from one of the targets
 * that have claims there. */
void claims_put_recorders(GString *sql, const struct claims *c);
/* Appends the condition on `shares` that claims_on_all() has for that name. */
void claims_put_scope(GString *sql, const char *name);
