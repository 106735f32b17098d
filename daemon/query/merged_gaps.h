/* Tells the client what an answer from ClickHouse lacks. */
#pragma once

#include "query/merged.h"
#include "query/reply.h"

void merged_gaps_warn(const struct merged *m, struct reply *reply);
