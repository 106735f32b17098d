/* Finds the code at a few addresses among all the entries of a file, keeping none of the others. */
#pragma once

#include "runtime/perf_map/jit_parse.h"

struct jit_search;

/* For the wanted addresses of `news`, of which there is at least one. */
struct jit_search *jit_search_new(struct jit_news *news);
void jit_search_free(struct jit_search *s);
DEFINE_AUTO_FREE(jit_search)

/* Takes the entries in the runtime's order. */
jit_parse_fn jit_search_take;
/* Fills in the news' `found`. Each entry there is a range that no later entry has touched. */
void jit_search_finish(struct jit_search *s);
