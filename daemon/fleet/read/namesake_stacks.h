/* Finds the stacks in which an interpreted or JIT-compiled function has a namesake: another
 * function, or another version of itself, with the same name in a source file of the same name.
 * Only for those stacks does merge.c have to ask which processes ran them. Stacks with the same set
 * of namesakes are represented by one of them, which keeps that answer small. */
#pragma once

#include <glib.h>

/* The arguments are the rows of MERGE_STACKS and MERGE_FRAMES. Returns pairs of uint64_t ids: a
 * stack that has namesakes, and the first stack that has the same set of them. */
GArray *namesake_stacks_find(const GByteArray *stacks, const GByteArray *frames);
