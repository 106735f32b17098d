/* Implements the Enable method. It looks up the selector, stores the request as the target's
 * override, starts the recording, and replies once the override has been saved. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

/* `name` must be a valid target name, and the types of the RPC's parameters must have been
 * checked. */
void enable_target(struct targets *targets, const char *name, struct rpc *rpc);
