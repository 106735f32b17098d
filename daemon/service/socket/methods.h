/* Dispatches the RPCs on the daemon's socket. A table in methods.c gives each method its handler
 * and its parameters, and says whether it changes anything. Only root and the daemon's own user may
 * call the methods that do. */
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
