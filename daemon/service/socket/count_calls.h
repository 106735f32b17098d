/* Implements the CountCalls method, which counts the calls of chosen functions with uprobes. It
 * finds the target's files, has their symbols saved, plans and attaches the probes, counts for
 * whole slots while it follows the target's processes, and removes the probes. A target has one
 * count at a time. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

struct calls;

struct calls *calls_new(const struct daemon_parts *parts, struct engine *engine);
/* Every CountCalls RPC must have ended. */
void calls_free(struct calls *all);

/* Starts a count. The RPC ends when the probes have been removed and the last slot has been
 * written. */
void calls_count(struct calls *all, struct target *target, struct rpc *rpc);
