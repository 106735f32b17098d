/* Implements the methods Pin and Unpin, which protect a range of slots from retention and release
 * it again. Each ends its RPC once the change is on disk. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

void pin_methods_pin(const struct target *t, struct rpc *rpc);
void pin_methods_unpin(const struct target *t, struct rpc *rpc);
