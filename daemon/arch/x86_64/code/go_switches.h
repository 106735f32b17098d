/* Makes the unwind rows for Go functions that move the stack pointer in ways that Go's table does
 * not show. */
#pragma once

#include "elf/go/pclntab.h"
#include "elf/unwind/rows.h"

/* Reads the offsets out of the runtime's instructions. All are 0 unless all are found. */
struct go_fields go_switches_find_fields(const struct pclntab *t);

/* Adds the rows of a function that has the flag GO_WRITES_SP. */
void go_switches_add(struct rows *rows, const struct pclntab *t, const struct go_function *f,
		     struct go_fields fields);
