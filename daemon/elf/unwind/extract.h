/* Turns an ELF object into its unwind table. docs/stacks.md says what each kind of code gets. */
#pragma once

#include <glib.h>
#include <libelf.h>

/* The table, as bpf/shared/unwind_table.h lays it out. `debug` is the separate debug file, or NULL.
 * -ENOEXEC if the object is not for this processor. Damage costs only the rows concerned. */
int unwind_extract(Elf *object, Elf *debug, GBytes **ret);
