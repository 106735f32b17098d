/* Finds the code that uses an address, in a file that has no symbols or relocations to tell. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct segments;

/* Returns those of `functions` that put `address` in a register. Both arrays
 * are of struct unwind_function. This reads all the functions' bytes, but decodes few. */
GArray *references_find(const struct segments *segments, const GArray *functions, uint64_t address);
