/* Separates the lines of functions of one unit that the linker has folded. gold and lld both leave
 * a sequence of rows for each, at the same address.
 *
 * libdw merges the rows of all their sequences by address. So a row is taken to belong to the
 * function that begins nearest above it in its source file, among these functions and those inlined
 * into them. A variant gets the row wherever that function is its innermost scope. Elsewhere it has
 * no line. */
#pragma once

#include "elf/names/debug_names.h"
#include "elf/names/folds.h"

/* A range of code that DWARF gives to a scope. */
struct fold_range {
	uint64_t start, end;
	const struct symbols_scope *scope;
	struct fold_definition *definition; /* The real function around the scope. */
};

/* `others` has a struct builder_function for each function that lld may have folded away, and for
 * the calls inlined into it: they have rows, but no ranges. `ranges` has all of the unit's struct
 * fold_range, and is reordered. A definition that gets its lines here has its `lines` emptied. */
void fold_lines_add(struct builder *b, struct debug_names *names, Dwarf_Die *unit, GArray *ranges,
		    const GArray *others);
