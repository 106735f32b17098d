/* Builds the captions of the SVG, HTML and Graphviz exports. A picture is shared without the
 * heading and footer that the terminal shows, so it must itself say what it covers and what it
 * lacks. The caller g_free()s each result. */
#pragma once

#include "query/model/profile.h"

/* Returns a title such as "redis, slots 10-20" or "redis, slots 10-20 against slots 0-9". */
char *caption_title(const struct profile *p);
/* Returns the host, the start and the amount of data, such as:
 *
 *   "web-1 · 2026-03-01 03:12:07 UTC · 11.0 s active · 1089 samples · 11.0 s of CPU time"
 *
 * A baseline's active time and samples follow, if there is one. */
char *caption_facts(const struct profile *p);
/* Returns the filters, losses and truncated stacks, such as "--thread io-* · 3 samples lost", or ""
 * if there are none. */
char *caption_caveats(const struct profile *p, const struct filter *filter);
