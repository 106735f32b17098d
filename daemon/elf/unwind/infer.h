/* Rows for the code that no table describes, derived from its instructions. */
#pragma once

#include "elf/unwind/rows.h"

/* Fills the holes in the rows of these functions, with UNWIND_UNSUPPORTED if with nothing better.
 */
void infer_mend(struct rows *rows, const struct segments *segments, GArray *functions);
/* `debug` is the separate debug file, or NULL. */
void infer_add(struct rows *rows, const struct segments *segments, Elf *debug);
