/* Tells of causes in words, for `explain` and `diff`. */
#pragma once

#include "query/explain/cause.h"
#include "query/report/view.h"

/* A few indented lines: the function and its change, the path to it, and where the time ends. */
void causes_describe(const struct query *q, const struct cause_search *search,
		     const struct cause *cause);
