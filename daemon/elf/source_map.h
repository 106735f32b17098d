/* Turns a source map (ECMA-426) into a source table (store/symbols/source_table.h). */
#pragma once

#include <glib.h>

/* `text` is the map, or a data: URL that holds it. `starts` has the position at which each line of
 * the script begins, and then the script's length plus 1, in 32 bits each. Relative sources are
 * taken to be in `folder`. Unless `file` is "", the map must say that it is for a file of that
 * name.
 *
 * The names are left out if the table would be larger than max_bytes with them. Fails with -EBADMSG
 * if the map is broken, -ERANGE if it does not fit the script, or -EFBIG. */
int source_map_convert(GBytes *text, GBytes *starts, const char *folder, const char *file,
		       size_t max_bytes, GBytes **ret);
