/* Tells the client what an answer from ClickHouse lacks. */
#pragma once

#include "query/read/merged.h"
#include "query/reply/reply.h"

void merged_gaps_warn(const struct merged *m, struct reply *reply);
