/* Finds the Go part of an object. */
#pragma once

#include "elf/go/pclntab.h"

/* False if the object holds no Go code that we can read. */
bool go_module_find(const struct segments *segments, struct pclntab *ret);
