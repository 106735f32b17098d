/* Chooses how long a row of a timeline is. */
#pragma once

#include "query/read/source.h"
#include "query/reply/request.h"

/* Sets *ret_ns to the request's --step, or to STEP_SLOT. Without that option, text that would have
 * too many rows gets a round step. An invalid --step fails the reply. */
int steps_choose(GPtrArray *sources, const struct request *request, struct reply *reply,
		 int64_t *ret_ns);
