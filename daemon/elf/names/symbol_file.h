/* Makes an object's symbol file, in two steps. The first needs only the object and is quick. The
 * second needs only the first step's result and the debug data, so it can run months later, and the
 * first result is still usable if it fails. */
#pragma once

#include <gelf.h>

#include "elf/names/debug_info.h"

/* Writes a symbol file from the object alone to `out_fd`. If `package` is "" or SYMBOLS_SOME_RPM,
 * the object's own .note.package is preferred. `fd` is the object's file, whose modification time
 * is recorded as the build time, or -1. */
int names_from_object(Elf *object, int fd, const char *path, const char *package, int out_fd);

/* Writes a symbol file that adds debug data to `saved`. Without `with_dwarf`, only the symbol table
 * is read. Returns -ENODATA if there is nothing to add. */
int names_from_debug(struct symbols *saved, const struct debug_files *files, bool with_dwarf,
		     int out_fd);
