/* Describes causes (see query/explain/cause.h) in words, for `explain` and `diff`. */
#pragma once

#include "query/explain/cause.h"
#include "query/report/view.h"

/* Writes a few indented lines: the function and its change, the call path to it, and the functions
 * within it whose self time changed. */
void causes_describe(const struct query *q, const struct cause_search *search,
		     const struct cause *cause);
