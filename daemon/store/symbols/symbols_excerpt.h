/* Cuts a symbol file down to the places that some samples use: kilobytes, of what may be tens of
 * megabytes. */
#pragma once

#include "store/symbols/symbols.h"

/* A symbol file that answers as `s` does for these file offsets, and is not to be asked about any
 * other. An offset in a damaged part of `s` has no name in it. */
int symbols_excerpt(struct symbols *s, const uint64_t offsets[], size_t n_offsets, GBytes **ret);
