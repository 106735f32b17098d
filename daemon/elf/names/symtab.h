/* Reads the functions in an object's ELF symbol tables, and chooses one name for each address. */
#pragma once

#include <gelf.h>

#include "elf/names/builder.h"

struct symbol {
	uint64_t address, size;
	uint64_t limit; /* The end of the section or segment that holds the symbol. */
	const char *name;
	/* For a local symbol, a number that identifies its source file. 0 for a global symbol. */
	uint32_t source_file;
	uint8_t type, binding;
	bool is_versioned; /* Its name had a version, as those have that .symver makes. */
};

struct symtab;

/* Reads .symtab, .dynsym and MiniDebugInfo. Names are kept in the builder. */
struct symtab *symtab_read(Elf *elf, struct builder *b);
void symtab_free(struct symtab *t);
DEFINE_AUTO_FREE(symtab)

/* Returns true if a full symbol table, which has local symbols too, gave any functions. */
bool symtab_is_full(const struct symtab *t);
/* Returns all the struct symbol, sorted by address, with the preferred name first at each. */
const GArray *symtab_symbols(const struct symtab *t);
/* Returns the name of the function that starts exactly at `address`, or NULL. */
const char *symtab_name_at(const struct symtab *t, uint64_t address);
/* Returns the name of the indirect function (IFUNC) whose resolver starts at `address`, or NULL. */
const char *symtab_ifunc_at(const struct symtab *t, uint64_t address);

/* Adds the functions to the builder. A symbol without a size is taken to end at the next symbol, or
 * where any other range in the builder starts or ends. So call this after adding the unwind data
 * and the PLT. */
void symtab_add_functions(const struct symtab *t, struct builder *b);
