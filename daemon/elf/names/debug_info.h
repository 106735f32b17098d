/* Functions, inlined calls and source lines from DWARF. */
#pragma once

#include "elf/names/symtab.h"

/* A real function keeps the name that the symbol table has for it, so that it is called the same
 * with and without debug data. A damaged unit is skipped. -ENODATA if no unit describes code. */
int debug_info_add(Elf *debug, Elf *alt_or_null, const struct symtab *symtab, struct builder *b);
