/* The two steps that make a symbol file. The first needs only the object and is quick. The second
 * needs only the first one's result and the debug data, so it can fail, or come months later. */
#pragma once

#include <gelf.h>

#include "store/symbols/symbols.h"

/* `package` counts unless it holds no name and the object names its own. `fd` is the object's file,
 * which tells when it was built; or -1. */
int names_from_object(Elf *object, int fd, const char *path, const char *package, int out_fd);

/* `debug` is a separate debug file, or the object itself. `alt` is its dwz file, or NULL. Without
 * `with_dwarf` only the symbol table is read. -ENODATA if there is nothing to add. */
int names_from_debug(struct symbols *saved, Elf *debug, Elf *alt, bool with_dwarf, int out_fd);
