/* Finds the static probes (USDT) that a program was built with, from SystemTap's notes. */
#pragma once

#include <glib.h>
#include <libelf.h>

/* Returns a struct static_probe for each place of that probe, or none unless all can be read. */
GArray *static_probes_find(Elf *elf, const char *provider, const char *name);
