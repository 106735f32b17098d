/* Fuzzes the readers of perf maps and jitdumps, and the map that they fill. */
#include <assert.h>
#include <string.h>

#include "runtime/perf_map/jit_map.h"
#include "runtime/perf_map/jit_search.h"

#define BUDGET_BYTES 4000

static void parse(const void *data, size_t size, bool is_dump, jit_parse_fn *take, void *context)
{
	if (is_dump)
		jit_parse_jitdump(&(struct jitdump_state){0}, data, size, take, context);
	else
		assert(jit_parse_perf_map(data, size, take, context) <= size);
}

static void look_up_all(struct jit_map *m, const GArray *entries)
{
	for (guint i = 0; i < entries->len; i++) {
		const struct jit_entry *entry = &g_array_index(entries, struct jit_entry, i);
		assert(entry->start < entry->end);
		const struct jit_code *code = jit_map_find(m, entry->end - 1, entry->time_ns);
		assert(!code || (code->start < entry->end && entry->end <= code->end &&
				 strlen(code->function.name) <= JIT_MAX_NAME));
		if (!code)
			jit_map_want(m, entry->end - 1);
	}
}

static void read_and_search(const void *data, size_t size, bool is_dump)
{
	struct jit_budget budget = {.max_bytes = BUDGET_BYTES, .max_news_bytes = BUDGET_BYTES / 3};
	struct jit_map *m = jit_map_new(&budget);
	auto_free(jit_news) first = jit_news_new(SIZE_MAX);
	parse(data, size, is_dump, jit_news_add, first);
	jit_map_add(m, first, 0);
	assert(budget.used_bytes <= BUDGET_BYTES);
	look_up_all(m, first->entries);

	auto_free(jit_news) second = jit_map_ask(m, &budget);
	if (second->wanted->len) {
		auto_free(jit_search) search = jit_search_new(second);
		parse(data, size, is_dump, jit_search_take, search);
		jit_search_finish(search);
	}
	jit_map_add(m, second, 0);
	assert(budget.used_bytes <= BUDGET_BYTES);
	look_up_all(m, second->found);
	jit_map_free(m);
	assert(budget.used_bytes == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_and_search(data, size, false);
	read_and_search(data, size, true);
	return 0;
}
