/* Warns the client about what an answer from ClickHouse lacks: shards that are down, missing
 * stacks, missed slots, and hosts or times without data. */
#pragma once

#include "query/read/merged.h"
#include "query/reply/reply.h"

void merged_gaps_warn(const struct merged *m, struct reply *reply);
