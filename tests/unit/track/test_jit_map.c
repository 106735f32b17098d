/* The names of JIT code by address and time, as later code replaces earlier code. */
#include "tests/unit/unit.h"
#include "track/jit_map.h"

static struct jit_budget budget;

static int map_setup(void **state)
{
	budget = (struct jit_budget){.max_bytes = 1 << 20};
	*state = jit_map_new(&budget);
	return 0;
}

static int map_teardown(void **state)
{
	jit_map_free(*state);
	return budget.used_bytes == 0 ? 0 : -1;
}

static void add_entry(struct jit_map *m, struct jit_entry entry)
{
	g_autoptr(GArray) entries = jit_entries_new();
	g_array_append_val(entries, entry);
	jit_map_add(m, entries);
}

static void add(struct jit_map *m, uint64_t start, uint64_t end, uint64_t time_ns, const char *name)
{
	add_entry(m, (struct jit_entry){start, end, time_ns, .name = g_strdup(name)});
}

static const char *name_at(struct jit_map *m, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code = jit_map_find(m, address, time_ns);
	return code ? code->name : "";
}

static void each_byte_has_the_name_that_was_put_there_last(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	char model[400][8] = {0};
	for (int i = 0; i < 500; i++) {
		int start = g_rand_int_range(random, 0, 300);
		int end = start + g_rand_int_range(random, 1, i % 10 ? 10 : 100);
		for (int at = start; at < end; at++)
			g_snprintf(model[at], sizeof(model[at]), "f%d", i);
		add(*state, start, end, 0, model[start]);
		for (size_t at = 0; at < G_N_ELEMENTS(model); at++)
			assert_string_equal(name_at(*state, at, 1), model[at]);
	}
}

static void a_sample_gets_the_code_of_its_own_time(void **state)
{
	add(*state, 100, 200, 10, "old");
	add(*state, 100, 200, 20, "new");
	assert_string_equal(name_at(*state, 150, 9), "");
	assert_string_equal(name_at(*state, 150, 19), "old");
	assert_string_equal(name_at(*state, 150, 20), "new");
}

static void moved_code_takes_its_name_along(void **state)
{
	add(*state, 100, 200, 0, "moved");
	add(*state, 300, 400, 0, "buried");
	add_entry(*state, (struct jit_entry){.start = 150, .end = 250, .moved_from = 100});
	add_entry(*state, (struct jit_entry){.start = 300, .end = 400, .moved_from = 900});
	assert_string_equal(name_at(*state, 149, 0), "");
	assert_string_equal(name_at(*state, 249, 0), "moved");
	assert_string_equal(name_at(*state, 300, 0), "");
}

static void v8_names_lose_their_tier_and_give_their_source(void **state)
{
	static const struct {
		const char *written, *name, *file;
		uint32_t line;
	} cases[] = {
		{"JS:*hot /srv/my app/a.js:12:7", "hot", "/srv/my app/a.js", 12},
		{"JS:~hot node:internal/timers:5:1", "hot", "node:internal/timers", 5},
		{"LazyCompile:^hot file:///a.mjs:3", "hot", "file:///a.mjs", 3},
		{"JS:+get size /a.js:1:1", "get size", "/a.js", 1},
		{"JS:~ /a.js:1:1", "(anonymous)", "/a.js", 1},
		{"JS:*b\xff /a.js:1:1", "b\xff", "/a.js", 1},
		{"double A.hot(int)", "double A.hot(int)", "", 0},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		add(*state, 1, 2, 0, cases[i].written);
		const struct jit_code *code = jit_map_find(*state, 1, 0);
		assert_string_equal(code->name, cases[i].name);
		assert_string_equal(code->file, cases[i].file);
		assert_int_equal(code->first_line, cases[i].line);
	}
}

static void past_the_budget_code_has_no_name_rather_than_an_old_one(void **state)
{
	budget.max_bytes = 10000;
	add(*state, 0, 1000, 0, "old");
	assert_false(jit_map_overflowed(*state));
	for (uint64_t i = 0; i < 1000; i++)
		add(*state, 2000 + i, 2001 + i, i, "filler");
	add(*state, 0, 10, 1000, "new");
	assert_string_equal(name_at(*state, 5, 1000), "");
	assert_string_equal(name_at(*state, 10, 1000), "old");
	assert_true(jit_map_overflowed(*state));
	assert_in_range(budget.used_bytes, 9000, 11000);
}

static void cutting_code_into_pieces_does_not_outgrow_the_budget(void **state)
{
	budget.max_bytes = 10000;
	add(*state, 0, 100000, 0, "large");
	for (uint64_t i = 1; i < 1000; i++)
		add(*state, 10 * i, 10 * i + 1, 0, "small");
	assert_in_range(budget.used_bytes, 9000, 11000);
}

#define map_test(f) cmocka_unit_test_setup_teardown(f, map_setup, map_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		map_test(each_byte_has_the_name_that_was_put_there_last),
		map_test(a_sample_gets_the_code_of_its_own_time),
		map_test(moved_code_takes_its_name_along),
		map_test(v8_names_lose_their_tier_and_give_their_source),
		map_test(past_the_budget_code_has_no_name_rather_than_an_old_one),
		map_test(cutting_code_into_pieces_does_not_outgrow_the_budget),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
