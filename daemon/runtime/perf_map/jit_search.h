/* Finds the code at a few addresses in one pass over a perf map or jitdump. It keeps one candidate
 * for each address, so its memory does not grow with the file. */
#pragma once

#include "runtime/perf_map/jit_parse.h"

struct jit_search;

/* Starts a search for news->wanted, which must not be empty. */
struct jit_search *jit_search_new(struct jit_news *news);
void jit_search_free(struct jit_search *s);
DEFINE_AUTO_FREE(jit_search)

/* Takes the entries in the runtime's order. */
jit_parse_fn jit_search_take;
/* Fills in news->found. Each entry there is a range that no later entry in the file overlaps. */
void jit_search_finish(struct jit_search *s);
