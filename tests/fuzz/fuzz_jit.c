/* Fuzzes the readers of perf maps and jitdumps, and the map that they fill. */
#include <assert.h>
#include <string.h>

#include "track/jit_parse.h"

#define BUDGET_BYTES 4000

static void look_up_all(GArray *entries)
{
	struct jit_budget budget = {.max_bytes = BUDGET_BYTES};
	struct jit_map *m = jit_map_new(&budget);
	jit_map_add(m, entries);
	for (guint i = 0; i < entries->len; i++) {
		const struct jit_entry *entry = &g_array_index(entries, struct jit_entry, i);
		assert(entry->start < entry->end);
		const struct jit_code *code = jit_map_find(m, entry->end - 1, entry->time_ns);
		assert(!code || (code->start < entry->end && entry->end <= code->end &&
				 strlen(code->name) <= JIT_MAX_NAME));
		assert(budget.used_bytes < BUDGET_BYTES + 4 * JIT_MAX_NAME);
	}
	jit_map_free(m);
	assert(budget.used_bytes == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) lines = jit_entries_new();
	assert(jit_parse_perf_map((const char *)data, size, lines) <= size);
	look_up_all(lines);

	g_autoptr(GArray) records = jit_entries_new();
	jit_parse_jitdump(&(struct jitdump_state){0}, data, size, records);
	look_up_all(records);
	return 0;
}
