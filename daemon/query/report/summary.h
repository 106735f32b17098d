/* How every report begins and ends. */
#pragma once

#include "query/model/profile.h"

/* The target, the range and its times. */
void summary_heading(const struct profile *p, struct reply *reply);

/* For views by line: how much time is in code that has none, and how to mend that. */
void summary_missing_lines(const struct profile *p, struct reply *reply);

/* What was lost, cut or unnamed and how to mend it, the slots' notes, and last the totals. */
void summary_footer(const struct profile *p, struct reply *reply);
/* The same in one line, for a view that must fit the screen. */
void summary_short_footer(const struct profile *p, struct reply *reply);
