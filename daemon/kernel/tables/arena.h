/* Memory for unwind tables: a few large arrays that BPF and the daemon both map, added on demand. A
 * map per table would cost 21 ms for each on Linux 6.1. */
#pragma once

#include "bpf/shared/unwind_table.h"
#include "kernel/program.h"

struct arenas;

struct arenas *arenas_new(struct program *program, uint64_t budget_bytes);
void arenas_free(struct arenas *a);

/* Copies a table in. *ret_table is its name in a mapping_entry. -ENOSPC: no room in the budget. */
int arenas_add(struct arenas *a, const union unwind_cell *cells, uint32_t n_cells,
	       uint32_t *ret_table, const union unwind_cell **ret_cells);
/* The table is in no published mapping any more. */
void arenas_remove(struct arenas *a, uint32_t table, uint32_t n_cells);

uint64_t arenas_bytes(const struct arenas *a);
