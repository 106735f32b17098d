/* Builds a profile from the slots of a range. One pack is in memory at a time. */
#pragma once

#include "query/profile.h"

enum load_depth {
	LOAD_SUMMARIES, /* Only `slots`, `hosts` and their totals. Inflates nothing. */
	LOAD_STACKS,
	LOAD_HITS,    /* Those, and `hits`. */
	LOAD_SAMPLES, /* Those, and `samples`. */
};

/* Loads the request's range, and its baseline if it has one. Warnings go to the client, and so does
 * the error if it fails. */
int load_profile(GPtrArray *sources, const struct request *request, enum load_depth depth,
		 struct reply *reply, struct profile **ret);
