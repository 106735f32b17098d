/* Writes the part of the `explain` view that reports stalls. */
#pragma once

#include "query/explain/stalls.h"
#include "query/report/view.h"

/* Writes the stalls as text or, for other formats, as rows of the table that view_explain()
 * began. */
void explain_stalls(const struct query *q, const struct wait_paths *w, GArray *stalls);
