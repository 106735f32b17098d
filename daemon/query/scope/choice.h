/* Chooses among several targets: ranks them, gives them one range of time, and drops those that add
 * nothing to the others. */
#pragma once

#include "query/scope/census.h"

/* What a view does with several targets, when there is no NAME. */
enum reach {
	REACH_TARGET, /* It fails. Nor may NAME be a service. */
	REACH_ONE,    /* It reads the one target that covers the others, if there is one. */
	REACH_ALL,    /* It reads all, and counts a sample once. */
	REACH_EACH,   /* It reads each by itself, so the overlap and the range are left alone. */
};

struct subject;

/* Reduces the subject's sources, and sets its request's overlap and range. On failure the
 * error has been sent. */
int choice_make(struct subject *s, enum reach reach, struct reply *reply);

/* Returns a struct census for each source. */
GPtrArray *choice_take_censuses(GPtrArray *sources, const struct range *range,
				const char *until_service);
