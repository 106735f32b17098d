/* Recognises a CPython interpreter by its symbols, whatever the file is called. */
#pragma once

#include <libelf.h>

#include "runtime/python/python_facts.h"

/* All zeros for any other file. */
struct python_facts python_examine(Elf *elf);
