/* Has profd-query answer each Query, straight to the client. The daemon reads no history itself, so
 * no query can stall the sampling. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

/* Further queries wait for their turn. */
#define QUERIES_MAX_RUNNING 16
#define QUERIES_MAX_RUNNING_PER_USER 8

struct queries;

struct queries *queries_new(struct targets *targets);
/* Every query has ended. */
void queries_free(struct queries *all);

void queries_answer(struct queries *all, struct rpc *rpc);
/* Has each end soon, with an error. */
void queries_cancel(struct queries *all);
