/* Writes the heading and the footer that reports share. */
#pragma once

#include "query/model/profile.h"

/* Writes the target, the range of slots, and its times and sample counts. */
void summary_heading(const struct profile *p, struct reply *reply);

/* For views that show source lines: reports how much time is in code without line information, and
 * how to fix that. Writes nothing if the share is small. */
void summary_missing_lines(const struct profile *p, struct reply *reply);
/* Says how many samples have an approximate line, if any do. `are_marked` is for a report that uses
 * cells_mark_approximate(). */
void summary_approximate_lines(const struct profile *p, bool are_marked, struct reply *reply);

/* Reports lost samples, truncated stacks and unnamed frames, and how to fix them. Then writes the
 * slots' notes and the totals. */
void summary_footer(const struct profile *p, struct reply *reply);
/* Writes a footer of one line, for a view that must fit the screen. */
void summary_short_footer(const struct profile *p, struct reply *reply);
