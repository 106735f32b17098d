/* CountCalls: finds the target's files, has their names saved, plans and attaches the probes,
 * counts for whole slots while it follows the target's processes, and removes the probes. A target
 * has one count at a time. */
#pragma once

#include "service/socket/server.h"
#include "service/target/targets.h"

struct calls;

struct calls *calls_new(const struct daemon_parts *parts, struct engine *engine);
/* Every call has ended. */
void calls_free(struct calls *all);

/* Ends the call when the probes are gone and the last slot is on disk. */
void calls_count(struct calls *all, struct target *target, struct rpc *rpc);
