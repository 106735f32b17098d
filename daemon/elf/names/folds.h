/* Finds the functions that a compiler or linker has folded into one because their code is the same,
 * and gives them variants in the symbol file (store/symbols/symbols_variant.h).
 *
 * The symbol table gives a first answer (aliases.h), and DWARF corrects it: a function has a
 * definition there, and an alias has none. What is left of a folded function depends on the tool:
 *
 *   gold                its whole definition, at the shared address, but no symbol if it is local
 *   lld                 its symbol, and a definition at address 0
 *   gcc -fipa-icf       its symbol, and a definition without an address
 *   LLVM's mergefunc    at most its symbol */
#pragma once

#include "elf/names/symtab.h"

/* Tells a function from others, whether it is taken from a definition or from a declaration. */
struct fold_identity {
	const char *stem; /* As aliases_stem() returns it. */
	uint64_t line; /* For a function that is local to its unit, its first line. Otherwise 0. */
};

/* A function that DWARF defines. */
struct fold_definition {
	struct fold_identity identity;
	struct builder_function function; /* As DWARF names it. Strings belong to the builder. */
	bool is_local;
	bool is_abstract; /* It describes inlined copies, and the function may have no others. */
	bool is_rust;

	/* The rest is only for a definition that has code. */
	const struct symbols_scope *scope;
	/* The variant in which its ranges are added: 0 for the first at its address, then from 2.
	 */
	uint32_t variant;
	struct builder_lines lines;
	struct fold_definition *next; /* Another at the same address, or in the same list. */
};

struct folds;

struct folds *folds_new(Elf *elf, const struct symtab *symtab, struct builder *b);
void folds_free(struct folds *f);
DEFINE_AUTO_FREE(folds)

/* Adds a copy of a definition whose code starts at `entry`, and returns it with its variant set.
 * The caller sets its scope and lines. Returns NULL if that function is already known there. */
struct fold_definition *folds_define(struct folds *f, uint64_t entry,
				     const struct fold_definition *definition);
/* Returns whether a function of that stem shares its address with another symbol. Only then is it
 * worth adding a definition that has no code. */
bool folds_suspect(struct folds *f, const char *stem);
void folds_define_without_code(struct folds *f, const struct fold_definition *definition);
/* Records a direct call, by the address that it returns to. */
void folds_add_call(struct folds *f, const struct fold_definition *caller, uint64_t address,
		    struct fold_identity callee);

/* Writes the result to the builder, which must already have the symbols and the DWARF. */
void folds_finish(struct folds *f);
