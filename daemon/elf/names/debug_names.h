/* Works out the names of functions and the paths of source files from DWARF. Results are cached
 * under pointers into one Dwarf, so a struct debug_names must not be used after that Dwarf ends.
 * The returned strings belong to the builder. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/names/folds.h"

/* DWARF entries nested deeper than this are ignored, which bounds recursion in a hostile file. */
#define DEBUG_MAX_NESTING 512

struct debug_names;

/* For the entries of a split unit, `skeleton` is the unit that has their table of files. Otherwise
 * it is NULL. */
struct debug_names *debug_names_new(struct builder *b, Dwarf_Die *skeleton);
void debug_names_free(struct debug_names *n);
DEFINE_AUTO_FREE(debug_names)

/* Fills in the name, file and first line of the function that a subprogram or an inlined call
 * stands for. A name that is already set is kept. With `qualify`, the name is the linkage name or,
 * failing that, the source name prefixed with its namespaces and classes. Without `qualify`, the
 * plain source name is preferred. */
void debug_names_describe(struct debug_names *n, Dwarf_Die *die, bool qualify,
			  struct builder_function *function);

/* Returns the identity of the function that a subprogram declares or defines. Its stem is "" if the
 * entry says too little to tell the function from others. */
struct fold_identity debug_names_identify(struct debug_names *n, Dwarf_Die *die, bool qualify);

struct line_table {
	Dwarf_Files *files;
	Dwarf_Lines *lines;
	size_t n_files, n_lines;
};

/* Returns false if the unit has no line table. */
bool debug_names_line_table(Dwarf_Die *unit, struct line_table *ret);

/* Returns the path of the file that an attribute such as DW_AT_call_file refers to, or "" for
 * NULL. */
const char *debug_names_file(struct debug_names *n, Dwarf_Attribute *attribute);
/* Returns the path of a file in the unit's line table, joined to the folder that the compiler ran
 * in. Returns "" for NULL. */
const char *debug_names_path(struct debug_names *n, Dwarf_Die *unit, const char *file);
