/* Makes RPCs to profd from any thread, and limits how many run at once. The windows of all scrapes
 * end on the same slot boundary, so their queries come together, and profd allows each user only a
 * limited number of connections. Failures are as in proto/exchange.h. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <semaphore.h>

#define UPSTREAM_MAX_BYTES (32 << 20)

struct upstream {
	const char *socket;
	sem_t turns;       /* Limits concurrent Query RPCs. */
	sem_t quick_turns; /* Limits Status RPCs, which thus never wait behind queries. */
};

void upstream_init(struct upstream *u, const char *socket);

/* Gets the status of the target `name`, or of all targets if `name` is NULL. */
int upstream_status(struct upstream *u, const char *name, json_t **ret, char **ret_error);
/* Runs a Query, and takes ownership of `question`. Appends the answer's bytes to `bytes` and logs
 * its warnings. If `bytes` is NULL, both are discarded. Sets *ret, unless that is NULL, to the last
 * reply. */
int upstream_query(struct upstream *u, json_t *question, GString *bytes, json_t **ret,
		   char **ret_error);
