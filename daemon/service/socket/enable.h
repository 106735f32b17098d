/* The Enable method. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

/* `name` is a valid one, and the parameters have their types. */
void enable_target(struct targets *targets, const char *name, struct rpc *rpc);
