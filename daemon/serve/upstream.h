/* Calls to profd, from any thread. They take turns: the windows of all scrapes end on the same slot
 * boundary, and profd gives one user only so many connections. Failures are proto/exchange.h's. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <semaphore.h>

#define UPSTREAM_MAX_BYTES (32 << 20)

struct upstream {
	const char *socket;
	sem_t turns;       /* For queries. */
	sem_t quick_turns; /* For Status, which does not wait behind them. */
};

void upstream_init(struct upstream *u, const char *socket);

/* `name` is NULL for all targets. */
int upstream_status(struct upstream *u, const char *name, json_t **ret, char **ret_error);
/* Takes over `question`. Appends the answer's bytes to `bytes`, and logs its warnings, unless that
 * is NULL. */
int upstream_query(struct upstream *u, json_t *question, GString *bytes, char **ret_error);
