/* Finds a deploy among a history's events, and the stretches of time before and after it that are
 * fair to compare. It searches backwards and reads only the packs' sums where they have any, so a
 * deploy of a week ago is found quickly. */
#pragma once

#include "query/scope/subject.h"

struct deploy {
	char *service; /* NULL if the event has no labels. */
	char *details;
	int64_t time_ns;
	struct period slot; /* The slot of the event, in which both versions may have run. */
};

void deploy_clear(struct deploy *d);

/* Finds the newest deploy of the subject in a period. If `service` is not NULL, only its deploys
 * count. Returns whether there is one. */
bool deploys_find_newest(const struct subject *s, const char *service, struct period within,
			 struct deploy *ret);

/* Returns the period without the time before the service started and the time after it exited. A
 * target that records more than this service was active then too, so that time would count as the
 * service's idle time. */
struct period deploys_trim_to_life(const struct subject *s, const char *service,
				   struct period period);

/* Returns a range with the slots that lie in the period, whose ends are those of slots. */
struct range deploys_range_of(struct period period);
