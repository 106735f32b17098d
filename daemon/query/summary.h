/* How every report begins and ends. */
#pragma once

#include "query/profile.h"

/* The target, the range and its times. */
void summary_heading(const struct profile *p, struct reply *reply);

/* What was lost, cut or unnamed and how to mend it, the slots' notes, and last the totals. */
void summary_footer(const struct profile *p, struct reply *reply);
