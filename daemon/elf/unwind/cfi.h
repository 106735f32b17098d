/* Rows from DWARF call frame information. */
#pragma once

#include "elf/unwind/rows.h"

enum cfi_detail {
	CFI_RULES,
	CFI_EXTENTS, /* Much faster: each function is only marked, as UNWIND_UNSUPPORTED. */
};

void cfi_add_eh_frame(struct rows *rows, const struct image *image, enum cfi_detail detail);
/* `elf` is the object or its debug file. */
void cfi_add_debug_frame(struct rows *rows, Elf *elf, enum cfi_detail detail);
