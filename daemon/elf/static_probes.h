/* Finds the static probes (USDT) that a program was built with, from SystemTap's notes. */
#pragma once

#include <glib.h>
#include <libelf.h>

/* Returns an array with a struct static_probe for each site of the named probe. The array is empty
 * if any of the sites cannot be used. */
GArray *static_probes_find(Elf *elf, const char *provider, const char *name);
