/* The functions in ELF symbol tables, with one name chosen for each address. */
#pragma once

#include <gelf.h>

#include "elf/names/builder.h"

struct symtab;

/* Reads .symtab, .dynsym and MiniDebugInfo. Names are kept in the builder. */
struct symtab *symtab_read(Elf *elf, struct builder *b);
void symtab_free(struct symtab *t);
DEFINE_AUTO_FREE(symtab)

/* Whether there was a table with local symbols. */
bool symtab_is_full(const struct symtab *t);
/* The name of the function that starts exactly there, or NULL. */
const char *symtab_name_at(const struct symtab *t, uint64_t address);
/* The name of the indirect function whose resolver starts there, or NULL. */
const char *symtab_ifunc_at(const struct symtab *t, uint64_t address);

/* Adds the functions. A symbol without a size ends where anything else in the builder starts or
 * ends, so this comes after the unwind data and the PLT. */
void symtab_add_functions(const struct symtab *t, struct builder *b);
