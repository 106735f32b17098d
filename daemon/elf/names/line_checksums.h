/* Reads the MD5 sums of source files from the header of a DWARF 5 line table, where clang and rustc
 * write them. libdw skips over the sums and has no function that returns them. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

/* `table` starts at the header. Returns a uint64_t for each file, in order: the first 8 bytes of
 * its sum, as a big-endian number. The array is empty if the table has no sums or if its header is
 * damaged. */
GArray *line_checksums_read(struct cursor table);
