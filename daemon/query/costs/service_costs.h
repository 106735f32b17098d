/* Splits a profile's time by service: in all, by function, and in chosen slots. */
#pragma once

#include "query/model/profile.h"

/* Whether the threads that have samples belong to more than one service, or to more than one
 * service or container. */
bool service_costs_has_services(const struct profile *p);
bool service_costs_has_containers(const struct profile *p);

/* Returns a thread's service, with its container if that has another name. It is "" for a thread
 * without labels. The caller g_free()s it. */
char *service_costs_describe(const struct thread *t);

struct service_cost {
	const char *service,
		*target; /* `target` is NULL in the result of service_costs_in_all(). */
	uint32_t function;
	struct cost cost;
};

/* Returns a struct service_cost for each service, the heaviest first. */
GArray *service_costs_in_all(const struct profile *p);
/* Returns one for each function in each service of each target, the heaviest first. It needs the
 * profile's `shares`, and stacks that are not pruned. */
GArray *service_costs_by_function(const struct profile *p);

/* Returns the service whose time in a function grew or fell most between two sets of slots, or NULL
 * if its threads have no labels. `before` and `after` are arrays of guint, the slots' indexes.
 * `function` is PROFILE_NONE for all time. It needs LOAD_HITS. */
const char *service_costs_find_change(const struct profile *p, uint32_t function, GArray *before,
				      GArray *after, bool of_growth);
