/* The socket's methods: who may call each, with what, and what it does. */
#pragma once

#include "service/socket/count_calls.h"
#include "service/socket/fleet_lag.h"
#include "service/socket/queries.h"

struct methods {
	struct targets *targets;
	struct queries *queries;
	struct calls *calls;
	struct fleet_lag *fleet_lag;
	uint64_t started_ns;
};

/* A server_fn, whose context is a struct methods. */
void methods_dispatch(void *methods, struct rpc *rpc);
