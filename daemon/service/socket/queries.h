/* Implements the Query method by starting a profd-query for each RPC, which writes its reply
 * straight to the client. The daemon reads no history itself, so no query can stall the
 * sampling. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

/* Limits on the queries that run at once; further queries wait for their turn. Root is subject only
 * to the limit per user. */
#define QUERIES_MAX_RUNNING 16
#define QUERIES_MAX_RUNNING_PER_USER 8

struct queries;

struct queries *queries_new(struct targets *targets);
/* Every query must have ended. */
void queries_free(struct queries *all);

void queries_answer(struct queries *all, struct rpc *rpc);
/* Makes every query end soon, with an error. */
void queries_cancel(struct queries *all);
