/* Memory for unwind tables. An arena is a large BPF array that the daemon also maps, and that holds
 * many tables. Arenas are added as they are needed and closed when they are empty. A separate map
 * for each table would cost 21 ms per table on Linux 6.1. */
#pragma once

#include "bpf/shared/unwind_table.h"
#include "kernel/program.h"

struct arenas;

struct arenas *arenas_new(struct program *program, uint64_t budget_bytes);
void arenas_free(struct arenas *a);

/* Copies a table into an arena. *ret_table is the value for mapping_entry.table, and *ret_cells
 * points to the copy. Returns -ENOSPC if the budget has no room. */
int arenas_add(struct arenas *a, const union unwind_cell *cells, uint32_t n_cells,
	       uint32_t *ret_table, const union unwind_cell **ret_cells);
/* Frees a table, which no published mapping may refer to any more. */
void arenas_remove(struct arenas *a, uint32_t table, uint32_t n_cells);

uint64_t arenas_bytes(const struct arenas *a);
