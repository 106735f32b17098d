/* Turns an ELF object into its unwind table. docs/stacks.md says what each kind of code gets. */
#pragma once

#include <glib.h>
#include <libelf.h>

/* Returns the table in *ret, in the layout of bpf/shared/unwind_table.h. `debug` is the separate
 * debug file, or NULL. Fails with -ENOEXEC if the object is not for this processor. Damaged unwind
 * data is not an error: only the affected rows are lost. */
int unwind_extract(Elf *object, Elf *debug, GBytes **ret);
