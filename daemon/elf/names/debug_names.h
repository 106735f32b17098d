/* What DWARF calls functions and source files. Answers are remembered by pointers into one Dwarf,
 * so a struct debug_names does not outlive it. The strings returned are the builder's. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/names/builder.h"

/* Deeper entries are not looked at, which bounds recursion in a hostile file. */
#define DEBUG_MAX_NESTING 512

struct debug_names;

struct debug_names *debug_names_new(struct builder *b);
void debug_names_free(struct debug_names *n);
DEFINE_AUTO_FREE(debug_names)

/* Fills in the function that a subprogram or an inlined call stands for. A name that is set already
 * stays; else it is the linkage name, and failing that the name in the source, which with `qualify`
 * follows its namespaces and classes. */
void debug_names_describe(struct debug_names *n, Dwarf_Die *die, bool qualify,
			  struct builder_function *function);

/* The file that an attribute such as DW_AT_call_file stands for. NULL gives "". */
const char *debug_names_file(struct debug_names *n, Dwarf_Attribute *attribute);
/* A file in the unit's line table, with the folder that the compiler ran in. NULL gives "". */
const char *debug_names_path(struct debug_names *n, Dwarf_Die *unit, const char *file);
