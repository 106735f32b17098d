/* Judges, by a symbol table alone, whether the symbols at one address are names of one function or
 * belong to different functions that were folded into one. ELF does not record which it is. */
#pragma once

#include "elf/names/symtab.h"

/* Returns what all the symbols of one function in the source have in common: the name without a
 * clone's suffix, and without the number that tells the kinds of a C++ constructor or destructor
 * apart. The string belongs to the builder. */
const char *aliases_stem(struct builder *b, const char *name);
bool aliases_is_mangled(const char *name);
bool aliases_is_destructor(const char *name);

/* Returns whether a tool that can fold exported functions had a part in making the file. */
bool aliases_may_fold_exports(Elf *elf);

/* Returns whether the symbol is of a kind that libraries use for a function's further names. */
bool aliases_is_secondary(const struct symbol *symbol);
/* Returns whether one name looks derived from the other, as "mi_malloc" does from "malloc". */
bool aliases_are_related(const struct symbol *a, const struct symbol *b);
/* Returns whether two symbols with different stems, neither of them secondary, are more likely to
 * be two functions than one. */
bool aliases_are_distinct(const struct symbol *a, const struct symbol *b, bool may_fold_exports);
