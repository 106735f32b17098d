/* The names of JIT code by address and time, as later code replaces earlier code. */
#include "base/clock.h"
#include "runtime/perf_map/jit_map.h"
#include "runtime/perf_map/jit_search.h"
#include "tests/unit/unit.h"

static struct jit_budget budget;

static int map_setup(void **state)
{
	budget = (struct jit_budget){.max_bytes = 1 << 20, .max_news_bytes = 1 << 18};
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
	auto_free(jit_news) news = jit_news_new(0);
	g_array_append_val(news->entries, entry);
	jit_map_add(m, news, 0);
}

static void add(struct jit_map *m, uint64_t start, uint64_t end, uint64_t time_ns, const char *name)
{
	add_entry(m, (struct jit_entry){start, end, time_ns, .name = g_strdup(name)});
}

static const char *name_at(struct jit_map *m, uint64_t address, uint64_t time_ns)
{
	const struct jit_code *code = jit_map_find(m, address, time_ns);
	return code ? code->function.name : "";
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
		assert_string_equal(code->function.name, cases[i].name);
		assert_string_equal(code->function.file, cases[i].file);
		assert_int_equal(code->function.first_line, cases[i].line);
	}
}

static void a_piece_of_code_keeps_the_name_and_source_of_the_whole(void **state)
{
	add(*state, 0, 100, 0, "JS:*hot /a.js:12:7");
	assert_string_equal(name_at(*state, 0, 0), "hot");
	add(*state, 40, 50, 0, "middle");
	add(*state, 0, 40, 0, "start");
	assert_string_equal(name_at(*state, 99, 0), "hot");
	assert_string_equal(jit_map_find(*state, 99, 0)->function.file, "/a.js");
}

static void fill(struct jit_map *m, uint64_t n_codes)
{
	for (uint64_t i = 0; i < n_codes; i++) {
		add(m, 2000 + i, 2001 + i, i, "filler");
		assert_true(budget.used_bytes <= budget.max_bytes);
	}
}

static void code_that_has_run_and_new_code_outlast_the_rest(void **state)
{
	budget.max_bytes = 10000;
	add(*state, 0, 10, 0, "hot");
	add(*state, 10, 20, 0, "cold");
	assert_string_equal(name_at(*state, 5, 0), "hot");
	assert_false(jit_map_lacks(*state, 500));
	fill(*state, 1000);
	add(*state, 20, 30, 1000, "new");
	assert_string_equal(name_at(*state, 5, 1000), "hot");
	assert_string_equal(name_at(*state, 25, 1000), "new");
	assert_string_equal(name_at(*state, 15, 1000), "");
	assert_true(jit_map_lacks(*state, 15));
}

static void the_largest_map_makes_the_room_whichever_came_first(void **state)
{
	budget.max_bytes = 10000;
	struct jit_map *early = jit_map_new(&budget), *late = jit_map_new(&budget);
	fill(early, 10);
	fill(*state, 1000);
	fill(late, 10);
	fill(*state, 1000);
	assert_true(jit_map_is_partial(*state));
	assert_false(jit_map_is_partial(early) || jit_map_is_partial(late));
	assert_string_equal(name_at(early, 2000, 1000), "filler");
	assert_string_equal(name_at(late, 2000, 1000), "filler");
	jit_map_free(early);
	jit_map_free(late);
}

static void a_lowered_budget_holds_at_once(void **state)
{
	fill(*state, 1000);
	assert_false(jit_map_is_partial(*state));
	jit_budget_lower(&budget, budget.max_bytes - 10000);
	assert_in_range(budget.used_bytes, 7000, 10000);
	assert_true(jit_map_is_partial(*state));
}

static void cutting_code_into_pieces_does_not_outgrow_the_budget(void **state)
{
	budget.max_bytes = 10000;
	add(*state, 0, 100000, 0, "large");
	for (uint64_t i = 1; i < 1000; i++)
		add(*state, 10 * i, 10 * i + 1, 0, "small");
	assert_in_range(budget.used_bytes, 7000, 10000);
}

static void skip_some(struct jit_map *m, uint64_t time_ns)
{
	auto_free(jit_news) news = jit_map_ask(m, &budget);
	jit_news_skip(news);
	jit_map_add(m, news, time_ns);
}

static void no_old_name_outlives_entries_that_were_skipped(void **state)
{
	add(*state, 0, 10, 0, "old");
	skip_some(*state, 0);
	assert_string_equal(name_at(*state, 5, 0), "");
	assert_true(jit_map_want(*state, 5));

	auto_free(jit_news) news = jit_news_new(0);
	news->was_rewritten = true;
	jit_map_add(*state, news, 0);
	assert_false(jit_map_want(*state, 5));
}

/* Does what a reading of a file with those entries does. Returns whether it searched. */
static bool search(struct jit_map *m, const struct jit_entry *file, size_t n_entries,
		   uint64_t time_ns, uint64_t cpu_ns)
{
	auto_free(jit_news) news = jit_map_ask(m, &budget);
	auto_free(jit_search) s = news->wanted->len ? jit_search_new(news) : NULL;
	for (size_t i = 0; s && i < n_entries; i++)
		jit_search_take(s, &file[i], file[i].name ? strlen(file[i].name) : 0);
	if (s)
		jit_search_finish(s);
	news->search_cpu_ns = cpu_ns;
	jit_map_add(m, news, time_ns);
	return s;
}

static void searches_give_what_a_whole_map_has(void **state)
{
	static char *const names[] = {"a", "b", "c", "d", "e", "f", "g"};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int round = 0; round < 300; round++) {
		struct jit_map *whole = jit_map_new(&budget);
		struct jit_entry file[30];
		for (size_t i = 0; i < G_N_ELEMENTS(file); i++) {
			uint64_t start = g_rand_int_range(random, 0, 300);
			uint64_t end = start + g_rand_int_range(random, 1, i % 5 ? 10 : 100);
			file[i] = (struct jit_entry){start, end, .name = names[i % 7]};
			add(whole, start, end, 0, file[i].name);
		}
		skip_some(*state, 0);
		uint64_t wanted[12];
		for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
			wanted[i] = g_rand_int_range(random, 0, 400);
			assert_true(jit_map_want(*state, wanted[i]));
		}
		search(*state, file, G_N_ELEMENTS(file), 0, 0);
		for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
			assert_false(jit_map_lacks(*state, wanted[i]));
		for (uint64_t at = 0; at < 400; at++)
			if (!jit_map_lacks(*state, at))
				assert_string_equal(name_at(*state, at, 0), name_at(whole, at, 0));
		jit_map_free(whole);
	}
}

static void a_search_gives_no_name_to_a_place_that_code_has_left(void **state)
{
	const struct jit_entry file[] = {{100, 200, .name = "moved"},
					 {300, 400, .name = "buried"},
					 {300, 400, .moved_from = 100}};
	skip_some(*state, 0);
	jit_map_want(*state, 150);
	jit_map_want(*state, 350);
	assert_true(search(*state, file, G_N_ELEMENTS(file), 0, 0));
	assert_string_equal(name_at(*state, 150, 0), "");
	assert_string_equal(name_at(*state, 350, 0), "");
}

static void searches_take_a_twentieth_of_the_time_and_miss_no_wish(void **state)
{
	struct jit_entry file[1000];
	skip_some(*state, 0);
	unsigned n_searches = 0;
	for (uint64_t s = 0; s < G_N_ELEMENTS(file); s++) {
		file[s] = (struct jit_entry){s, s + 1, .name = "code"};
		jit_map_want(*state, s);
		n_searches += search(*state, file, s + 1, s * NSEC_PER_SEC, NSEC_PER_SEC / 2);
	}
	assert_in_range(n_searches, 100, 108);
	for (uint64_t s = 0; s < G_N_ELEMENTS(file) - 11; s++)
		assert_string_equal(name_at(*state, s, 0), "code");
}

/* Returns whether a worker that is forked at time_ns gets a name that takes cpu_ns to find. */
static bool worker_gets_name(uint64_t time_ns, uint64_t cpu_ns)
{
	struct jit_map *worker = jit_map_new_inherited(&budget);
	search(worker, NULL, 0, time_ns, 0);
	if (jit_map_want(worker, 5))
		search(worker, &(struct jit_entry){0, 10, .name = "code"}, 1, time_ns, cpu_ns);
	bool has_name = jit_map_find(worker, 5, time_ns);
	jit_map_free(worker);
	return has_name;
}

static void forks_bring_no_new_time_for_searches(void **state)
{
	unsigned n_named = 0;
	for (uint64_t s = 1000; s < 2000; s++)
		n_named += worker_gets_name(s * NSEC_PER_SEC, NSEC_PER_SEC / 2);
	assert_in_range(n_named, 100, 108);
	/* A process's own map has another share. */
	skip_some(*state, 1999 * NSEC_PER_SEC);
	assert_true(jit_map_want(*state, 5));
}

static void a_pool_gets_its_names_at_once(void **state)
{
	struct jit_map *idle[100];
	for (size_t i = 0; i < G_N_ELEMENTS(idle); i++) {
		idle[i] = jit_map_new_inherited(&budget);
		assert_true(worker_gets_name(1000 * NSEC_PER_SEC, 20 * NSEC_PER_MSEC));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(idle); i++)
		jit_map_free(idle[i]);
}

static void following_an_inherited_list_is_charged_too(void **state)
{
	struct jit_map *worker = jit_map_new_inherited(&budget);
	assert_false(search(worker, NULL, 0, 1000 * NSEC_PER_SEC, 4 * NSEC_PER_SEC));
	assert_true(jit_map_is_in_debt(worker));
	assert_false(worker_gets_name(1019 * NSEC_PER_SEC, 0));
	assert_true(worker_gets_name(1021 * NSEC_PER_SEC, 0));
	jit_map_free(worker);
}

static void no_sample_waits_again_for_a_name_that_has_no_room(void **state)
{
	budget.max_bytes = 100;
	skip_some(*state, 0);
	assert_true(jit_map_want(*state, 5));
	assert_true(search(*state, &(struct jit_entry){0, 10, .name = "code"}, 1, 0, 0));
	assert_false(jit_map_want(*state, 5));
	assert_true(jit_map_lacks(*state, 5));
}

#define map_test(f) cmocka_unit_test_setup_teardown(f, map_setup, map_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		map_test(each_byte_has_the_name_that_was_put_there_last),
		map_test(a_sample_gets_the_code_of_its_own_time),
		map_test(moved_code_takes_its_name_along),
		map_test(v8_names_lose_their_tier_and_give_their_source),
		map_test(a_piece_of_code_keeps_the_name_and_source_of_the_whole),
		map_test(code_that_has_run_and_new_code_outlast_the_rest),
		map_test(the_largest_map_makes_the_room_whichever_came_first),
		map_test(a_lowered_budget_holds_at_once),
		map_test(no_old_name_outlives_entries_that_were_skipped),
		map_test(searches_give_what_a_whole_map_has),
		map_test(a_search_gives_no_name_to_a_place_that_code_has_left),
		map_test(searches_take_a_twentieth_of_the_time_and_miss_no_wish),
		map_test(forks_bring_no_new_time_for_searches),
		map_test(a_pool_gets_its_names_at_once),
		map_test(following_an_inherited_list_is_charged_too),
		map_test(no_sample_waits_again_for_a_name_that_has_no_room),
		map_test(cutting_code_into_pieces_does_not_outgrow_the_budget),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
