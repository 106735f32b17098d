/* How `explain` tells of stalls. */
#pragma once

#include "query/explain/stalls.h"
#include "query/report/view.h"

/* As text, or as rows of explain's table. */
void explain_stalls(const struct query *q, const struct wait_paths *w, GArray *stalls);
