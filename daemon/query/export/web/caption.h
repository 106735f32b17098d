/* The words around a picture. It travels without the terminal's heading and footer, so it must say
 * itself what it shows and what it lacks. The caller g_free()s each `char *`. */
#pragma once

#include "query/model/profile.h"

/* "redis, slots 10-20", or "redis, slots 10-20 against slots 0-9" */
char *caption_title(const struct profile *p);
/* "web-1 · 2026-03-01 03:12:07 UTC · 11.0 s active · 1089 samples · 11.0 s of CPU time" */
char *caption_facts(const struct profile *p);
/* The filters, losses and cut stacks: "--thread io-* · 3 samples lost", or "". */
char *caption_caveats(const struct profile *p, const struct filter *filter);
