/* Names the stubs through which an object calls other objects, as "name@plt". */
#pragma once

#include "elf/names/symtab.h"

void plt_add_stubs(Elf *elf, const struct symtab *symtab, struct builder *b);
