/* Stacks that are too varied to keep whole. With a small limit, each answer is compared with the
 * one that the whole stacks give. */
#include "base/clock.h"
#include "query/load/outline.h"
#include "tests/unit/query/asking.h"

#define SMALL 3000
#define COSTS "self_samples total_samples self_s total_s"
#define SERVE "main@main.c:11;serve@main.c:21"

/* A walk at random through six functions of two lines each. Halfway it may pass a rare one. */
static void add_walks(struct recording *r, GRand *random, unsigned n, const char *end)
{
	for (unsigned i = 0; i < n; i++) {
		g_autoptr(GString) stack = g_string_new(SERVE);
		for (int depth = 0; depth < 40; depth++) {
			int f = g_rand_int_range(random, 0, 6);
			g_string_append_printf(stack, ";f%d@walk.c:%d", f,
					       10 * (f + 1) + g_rand_int_range(random, 1, 3));
			if (depth == 20 && i % 10 < 2)
				g_string_append(stack, i % 10 ? ";rare@walk.c:91" : ";?");
		}
		recording_add(r, 1, g_string_append(stack, end)->str);
	}
}

/* From slot 5 on there is new work: some near the root, and some only deep in the walks. */
static void record(const struct scratch *scratch)
{
	auto_free(recording) r = recording_new(scratch, "a");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int slot = 0; slot < 7; slot++) {
		add_walks(r, random, 40, "");
		recording_add(r, 10, "main@main.c:12;idle@main.c:31");
		recording_add(r, slot >= 5 ? 30 : 0, SERVE ";late@main.c:41;a;b;c;d");
		add_walks(r, random, slot >= 5 ? 30 : 0, ";deep@walk.c:101;x;y;z");
		r->wait_ns = NSEC_PER_MSEC;
		add_walks(r, random, 5, ";take@walk.c:111;futex_wait_[k];schedule_[k];!lock");
		r->wait_ns = 0;
		recording_next(r);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *sorted_answer(void *scratch, uint32_t max_stacks, const char *keys, const char *call)
{
	asking_max_stacks = max_stacks;
	g_auto(GStrv) lines = g_strsplit(ask_data(scratch, keys, call), "\n", -1);
	asking_max_stacks = 0;
	qsort(lines, g_strv_length(lines), sizeof(*lines), compare_lines);
	return g_strjoinv("\n", lines);
}

static char *ask_pruned(void *scratch, const char *keys, const char *call)
{
	asking_max_stacks = SMALL;
	char *text = g_strdup(ask(scratch, keys, call));
	asking_max_stacks = 0;
	return text;
}

static void tables_are_exact_however_much_is_pruned(void **state)
{
	record(*state);
	const char *const cases[][2] = {
		{"function " COSTS, "'view': 'functions', 'format': 'tsv'"},
		{"function " COSTS, "'view': 'functions', 'format': 'tsv', 'filter': {'focus': "
				    "'rare', 'by': 'thread', 'measure': 'wall'}"},
		{"function line " COSTS, "'view': 'lines', 'format': 'tsv'"},
		{"role function line " COSTS,
		 "'view': 'callers', 'format': 'tsv', 'options': {'function': 'f3'}"},
		{"role function line " COSTS,
		 "'view': 'callers', 'format': 'tsv', 'options': {'function': 'rare'}"},
		{"method self_time total_time", "'view': 'dump', 'format': 'tsv'"},
		{"function self_before_percent self_after_percent total_before_percent "
		 "total_after_percent",
		 "'view': 'diff', 'format': 'tsv', 'options': {'baseline': '0-4'}"},
		{"", "'view': 'dump', 'format': 'llvm'"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *whole = sorted_answer(*state, 0, cases[i][0], cases[i][1]);
		assert_lacks(whole, "error");
		assert_true(strlen(whole) > 100);
		for (uint32_t limit = 3; limit <= SMALL; limit *= 1000) {
			g_autofree char *pruned =
				sorted_answer(*state, limit, cases[i][0], cases[i][1]);
			assert_string_equal(pruned, whole);
		}
	}
}

static void common_paths_stay_whole_and_every_sample_counts(void **state)
{
	record(*state);
	g_autofree char *folded = ask_pruned(*state, "", "'view': 'dump', 'format': 'folded'");
	assert_has(folded, "main;idle 70\n");
	assert_has(folded, "main;serve;late;a;b;c;d 60\n");
	assert_has(folded, ";[pruned];y;z ");
	assert_has(folded, "too varied to keep whole: in 72.3% of them");
	assert_has(folded, "7.2% of stacks have unnamed frames");
	g_auto(GStrv) lines = g_strsplit(folded, "\n", -1);
	int n_samples = 0;
	for (char **line = lines; *line; line++)
		n_samples += g_str_has_prefix(*line, "main;") ? atoi(strchr(*line, ' ')) : 0;
	assert_int_equal(n_samples, 470);

	const char *call = "'view': 'hotpath', 'format': 'tsv'";
	g_autofree char *whole = sorted_answer(*state, 0, "depth function " COSTS, call);
	g_autofree char *pruned = sorted_answer(*state, SMALL, "depth function " COSTS, call);
	assert_string_equal(pruned, whole);
	assert_lacks(ask(*state, "", "'view': 'dump'"), "too varied");
}

static void what_is_pruned_is_never_told_as_a_cause(void **state)
{
	record(*state);
	const char *const calls[] = {"'view': 'diff', 'options': {'baseline': '0-4'}",
				     "'view': 'explain'"};
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		g_autofree char *text = ask_pruned(*state, "", calls[i]);
		assert_has(text, "late rose from 0% to 30% of a core");
		assert_has(text, " rose from 0% to 30% of a core\n    path: ...");
		assert_lacks(text, "[pruned] rose");
	}
}

static void a_pruned_wait_keeps_the_call_that_waits(void **state)
{
	record(*state);
	asking_max_stacks = 300;
	const char *text =
		ask(*state, "function reason", "'view': 'waits', 'options': {'limit': '0'}");
	asking_max_stacks = 0;
	assert_has(text, "too varied");
	assert_has(text, "take|lock\n");
	assert_lacks(text, "[pruned]|");
	assert_lacks(text, "_[k]|");
}

static void exports_say_that_they_are_pruned(void **state)
{
	record(*state);
	const char *const cases[][2] = {{"svg", "rare calls pruned from 72.3% of stacks"},
					{"html", "rare calls pruned from 72.3% of stacks"},
					{"dot", "rare calls pruned from 72.3% of stacks"},
					{"json", "\"pruned\":340,"},
					{"speedscope", "\"[pruned]\""},
					{"firefox", "\"[pruned]\""}};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *call =
			g_strdup_printf("'view': 'dump', 'format': '%s'", cases[i][0]);
		g_autofree char *text = ask_pruned(*state, "", call);
		assert_has(text, cases[i][1]);
	}
}

static void a_warning_comes_once_though_the_range_is_read_again(void **state)
{
	record(*state);
	g_autofree char *text = ask_pruned(
		*state, "", "'view': 'dump', 'range': {'first_slot': 0, 'last_slot': 9}");
	assert_has(text, "Missing from web");
	assert_lacks(strstr(text, "Missing from web") + 1, "Missing from web");
}

static void an_outline_finds_a_deep_path_that_comes_late(void **state)
{
	struct outline *o = outline_new(1000);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint32_t common[500] = {0}, rare[500];
	for (int i = 0; i < 2000; i++) {
		for (size_t k = 0; k < G_N_ELEMENTS(rare); k++)
			rare[k] = g_rand_int(random);
		outline_add(o, rare, G_N_ELEMENTS(rare), 1);
		if (i > 1500 && i % 5 == 0)
			outline_add(o, common, G_N_ELEMENTS(common), 1);
	}
	outline_thin(o, 1000);
	assert_int_equal(outline_depth(o, common, 500), 500);
	assert_int_equal(outline_depth(o, rare, 500), 0);
	outline_free(o);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(tables_are_exact_however_much_is_pruned),
		scratch_test(common_paths_stay_whole_and_every_sample_counts),
		scratch_test(what_is_pruned_is_never_told_as_a_cause),
		scratch_test(a_pruned_wait_keeps_the_call_that_waits),
		scratch_test(exports_say_that_they_are_pruned),
		scratch_test(a_warning_comes_once_though_the_range_is_read_again),
		scratch_test(an_outline_finds_a_deep_path_that_comes_late),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
