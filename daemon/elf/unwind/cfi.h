/* Rows from DWARF call frame information. */
#pragma once

#include "elf/unwind/rows.h"

/* Rows that cannot be followed are left out, and their functions appended to `unclear`, an array of
 * struct unwind_function. With NULL for it, each function is only marked, as UNWIND_UNSUPPORTED,
 * which is much faster. */
void cfi_add_eh_frame(struct rows *rows, const struct segments *segments, GArray *unclear);
/* `elf` is the object or its debug file. */
void cfi_add_debug_frame(struct rows *rows, Elf *elf, GArray *unclear);
