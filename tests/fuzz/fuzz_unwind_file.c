/* Fuzzes the check of unwind tables. No search of a table that passes may leave it, since in an
 * arena another object's table comes next. */
#include <assert.h>

#include "arch_step.h"
#include "store/unwind_file.h"

struct table {
	const union unwind_cell *cells;
	size_t n_cells;
};

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	*ret = address;
	return address % 8 == 0;
}

UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index)
{
	const struct table *table = cells;
	assert(index < table->n_cells);
	return &table->cells[index];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (unwind_file_validate(data, size) < 0)
		return 0;
	g_autofree union unwind_cell *cells = g_memdup2(data, size);
	struct table table = {cells, size / sizeof(*cells)};
	struct unwind_header header = cells[0].header;
	uint64_t start = (uint64_t)header.first_page << UNWIND_PAGE_BITS;
	uint64_t n_bytes = (uint64_t)header.n_pages << UNWIND_PAGE_BITS;

	for (uint64_t at = 0; at <= n_bytes + 1; at += 1 + n_bytes / 512) {
		const struct unwind_rule *rule = unwind_find_rule(&table, 0, start + at - 1);
		if (!rule)
			continue;
		assert((const void *)rule >= (const void *)&cells[header.rules_cell] &&
		       (const void *)rule < (const void *)&cells[header.rows_cell]);
		assert(rule->kind < N_UNWIND_KINDS);
		unwind_step(&(struct unwind_state){.known = UNWIND_ALL_KNOWN}, NULL, rule);
	}
	return 0;
}
