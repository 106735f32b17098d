/* Makes unwind rows from DWARF call frame information (CFI), in .eh_frame or .debug_frame. */
#pragma once

#include "elf/unwind/rows.h"

/* Adds and commits the rows of .eh_frame. A row that no unwind rule can express, or that the
 * instructions contradict, is left out, and its function is added to `unclear`. If `unclear` is
 * NULL, no rows are decoded and each function is only marked as UNWIND_UNSUPPORTED. That is much
 * faster, and is enough to find where the functions are. */
void cfi_add_eh_frame(struct rows *rows, const struct segments *segments, struct unclear *unclear);
/* Does the same for the .debug_frame of `elf`, which is the object or its debug file. */
void cfi_add_debug_frame(struct rows *rows, const struct segments *segments, Elf *elf,
			 struct unclear *unclear);
