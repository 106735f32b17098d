/* Finds Go's table of functions in an object, with the base addresses that are needed to read
 * it. */
#pragma once

#include "elf/go/pclntab.h"

/* Returns false if the object holds no Go code that we can read. */
bool go_module_find(const struct segments *segments, struct pclntab *ret);
