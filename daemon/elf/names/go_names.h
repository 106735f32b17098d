/* Adds the names, source lines and inlined calls of Go code to a symbol builder. They come from
 * Go's own table of functions (pclntab.h), so stripped programs have them too. */
#pragma once

#include <libelf.h>

#include "elf/names/builder.h"

/* Does nothing for an object without Go code. */
void go_names_add(Elf *object, struct builder *b);
