/* Finds the stacks in which a function of an interpreter or a JIT compiler has a namesake: another
 * function, or another version of itself, in a source file of the same name. */
#pragma once

#include <glib.h>

/* The arguments are the rows of MERGE_STACKS and MERGE_FRAMES. Returns pairs of uint64_t: such a
 * stack, and the first one that has the same namesakes. */
GArray *namesake_stacks_find(const GByteArray *stacks, const GByteArray *frames);
