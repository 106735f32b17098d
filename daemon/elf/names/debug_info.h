/* Adds the functions, inlined calls and source lines in DWARF debug data to a symbol builder. */
#pragma once

#include "elf/names/folds.h"
#include "elf/split/split_files.h"

struct debug_files {
	Elf *debug; /* A separate debug file, or the object itself. */
	Elf *alt;   /* Its supplementary (dwz) file, or NULL. */
	const struct split_files *split;
};

/* A function that is not inlined keeps its name from `symtab`, so that it has the same name with
 * and without debug data. A damaged compilation unit is skipped. Returns the number of split units
 * that are missing, or -ENODATA if no unit describes any code. */
int debug_info_add(const struct debug_files *files, const struct symtab *symtab,
		   struct folds *folds, struct builder *b);
