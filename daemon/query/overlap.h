/* Two sources may hold the same slots, as saved files of overlapping ranges do. Both are counted,
 * since each may have been saved with another filter, and the user is told. */
#pragma once

#include "query/profile.h"

void overlap_warn(const struct profile *p, GPtrArray *sources, struct reply *reply);
