/* Adds the functions, inlined calls and source lines in DWARF debug data to a symbol builder. */
#pragma once

#include "elf/names/folds.h"

/* A function that is not inlined keeps its name from `symtab`, so that it has the same name with
 * and without debug data. `alt_or_null` is the supplementary (dwz) file. A damaged compilation unit
 * is skipped. Returns -ENODATA if no unit describes any code. */
int debug_info_add(Elf *debug, Elf *alt_or_null, const struct symtab *symtab, struct folds *folds,
		   struct builder *b);
