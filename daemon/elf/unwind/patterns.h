/* Finds known sequences of bytes in an object's code. */
#pragma once

#include <glib.h>

#include "elf/file/segments.h"

/* Returns an array of the uint64_t addresses at which an executable segment holds the bytes. */
GArray *patterns_find(const struct segments *segments, const char *bytes, size_t size);
