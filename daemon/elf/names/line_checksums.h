/* The MD5 sums of source files in the header of a DWARF 5 line table. clang and rustc write them.
 * libdw reads past them, and has no call that returns them. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

/* `table` starts at the header. Returns a uint64_t for each file, in order: the first 8 bytes of
 * its sum, as a big-endian number. The array is empty if there are none or the header is damaged.
 */
GArray *line_checksums_read(struct cursor table);
