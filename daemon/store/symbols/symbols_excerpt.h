/* Cuts a symbol file down to the addresses that a set of samples uses. The result takes kilobytes
 * where the whole file may take tens of megabytes. */
#pragma once

#include "store/symbols/symbols.h"

/* Builds a symbol file that gives the same answers as `s` for these file offsets, and for them in
 * the variants that they call. Its answers for any other offset are meaningless. An offset in a
 * damaged part of `s` gets no name. */
int symbols_excerpt(struct symbols *s, const uint64_t offsets[], size_t n_offsets, GBytes **ret);
