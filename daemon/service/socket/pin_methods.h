/* The methods Pin and Unpin. Each ends the call, once the disk has the change. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

void pin_methods_pin(const struct target *t, struct rpc *rpc);
void pin_methods_unpin(const struct target *t, struct rpc *rpc);
