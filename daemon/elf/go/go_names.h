/* Names, source lines and inlined calls of Go code. */
#pragma once

#include <libelf.h>

#include "elf/names/builder.h"

/* Does nothing for an object without Go code. */
void go_names_add(Elf *object, struct builder *b);
