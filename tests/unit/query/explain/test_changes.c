/* `diff` and `explain`: they find what was put there, and nothing in noise. */
#include <math.h>

#include "base/clock.h"
#include "tests/unit/query/asking.h"

#define GET "main;loop;call;get;lookup"
#define SET "main;loop;call;set;lookup"
#define POLL "main;loop;poll;sys_poll_[k]"
#define KEYS "main;loop;call;keys"

#define EXPLAIN_ROWS "'view': 'explain', 'format': 'json'"
#define EPISODE_KEYS "first_slot last_slot kind function"

/* Draws samples of the usual work, as a profiler would. */
static void add_usual(struct recording *r, GRand *random, unsigned n_samples)
{
	static const char *const stacks[] = {GET, GET,  GET,  GET,  SET,
					     SET, POLL, POLL, POLL, "main;loop"};
	unsigned counts[G_N_ELEMENTS(stacks)] = {0};
	for (unsigned i = 0; i < n_samples; i++)
		counts[g_rand_int_range(random, 0, G_N_ELEMENTS(stacks))]++;
	for (size_t i = 0; i < G_N_ELEMENTS(stacks); i++)
		recording_add(r, counts[i], stacks[i]);
}

static void add_keys(struct recording *r, unsigned n_samples)
{
	recording_add(r, n_samples / 2, KEYS ";match");
	recording_add(r, n_samples / 4, KEYS ";next");
	recording_add(r, n_samples - n_samples / 2 - n_samples / 4, KEYS);
}

/* A slot for each letter: `.` usual, `K` a burst of keys, `k` keys at the usual level, `d` keys
 * with little of the CPU, `B` more of the usual work, `G` a burst of something else, `_` a stall,
 * and `p` a pause. */
static void record(const struct scratch *scratch, const char *host, const char *slots)
{
	auto_free(recording) r = recording_new(scratch, host);
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (const char *c = slots; *c; c++) {
		add_usual(r, random, *c == '.' ? 50 : *c == 'B' ? 100 : strchr("KkG", *c) ? 20 : 0);
		add_keys(r, *c == 'K' ? 80 : *c == 'k' ? 30 : *c == 'd' ? 15 : 0);
		recording_add(r, *c == 'G' ? 60 : 0, "main;loop;cron;collect;mark");
		r->slot->summary.active_ns *= *c != 'p';
		recording_next(r);
	}
}

static void diff_counts_per_second_of_active_time_at_any_frequency(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 10; i++) {
		recording_add(r, 30, "main;steady");
		recording_add(r, 40, "main;gone");
		recording_add(r, 10, "main;wobbly");
		recording_next(r);
	}
	r->period_ns = NSEC_PER_MSEC;
	r->slot->summary.active_ns /= 2;
	recording_add(r, 150, "main;steady");
	recording_add(r, 100, "main;new;work");
	recording_add(r, 55, "main;wobbly");
	recording_next(r);

	assert_string_equal(
		ask_data(*state,
			 "function self_before_percent self_after_percent self_verdict "
			 "total_verdict",
			 "'view': 'diff', 'format': 'tsv', 'options': {'baseline': '0-9', 'limit': "
			 "'1'}"),
		"work|0|20|grew|grew\ngone|40|0|shrank|shrank\nwobbly|10|11|noise|noise\n"
		"new|0|0|noise|grew\nmain|0|0|noise|shrank\n");
	const char *text = ask(*state, "change function style",
			       "'view': 'diff', 'options': {'baseline': '0-9'}");
	assert_has(text, "web, slot 10 on a");
	assert_has(text, "Baseline: slots 0-9, 10.0 s active, 800 samples.\n"
			 "CPU time went from 80% to 61% of a core.\n"
			 "  new rose from 0% to 20% of a core\n    path: main > new > work\n");
	assert_has(text, "  gone fell from 40% to 0% of a core\n");
	assert_has(text, "  +20.0%|work|red\n  -40.0%|gone|blue\n~  +1.0%|wobbly|dim\n");
}

static void diff_of_a_steady_load_is_all_noise(void **state)
{
	record(*state, "a", "....................");
	assert_has(ask(*state, "", "'view': 'diff', 'options': {'baseline': '0-9'}"),
		   "within sampling noise.\nNo call path stands out");
	assert_string_equal(
		ask_data(*state, "self_verdict",
			 "'view': 'diff', 'format': 'tsv', 'options': {'baseline': '0-9'}"),
		"noise\nnoise\nnoise\nnoise\nnoise\nnoise\nnoise\nnoise\n");
}

static void diff_names_what_is_wrong_with_a_baseline(void **state)
{
	record(*state, "a", "p..");
	const char *const cases[][2] = {
		{"", "Name the slots"},
		{"'baseline': '5m'", "takes slots"},
		{"'baseline': '-'", "takes slots"},
		{"'baseline': '2-1'", "reversed"},
		{"'baseline': '7-9'", "The baseline holds no slots. web has slots 0-2."},
		{"'baseline': '0'", "paused or waiting for all of the baseline"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *call =
			g_strdup_printf("'view': 'diff', 'options': {%s}", cases[i][0]);
		assert_has(ask(*state, "", call), cases[i][1]);
	}
}

static void explain_names_a_burst_its_path_and_the_next_command(void **state)
{
	record(*state, "a", "......KK.........");
	assert_has(ask(*state, "",
		       "'view': 'explain', 'filter': {'ignore': 'a b'}, 'options': {'dir': ''}"),
		   "Slots 6-7, at -: a rise to 100% of a core, usually 50%.\n"
		   "  keys rose from 0% to 80% of a core\n"
		   "    path: main > loop > call > keys\n"
		   "    self time: match +40%, keys +20%, next +20%\n"
		   "  profctl --dir a/profile-web callers web --ignore 'a b' --slots 6-7 "
		   "--function keys\n"
		   "  profctl --dir a/profile-web diff web --ignore 'a b' --slots 6-7 --baseline "
		   "8-16\n");
}

static void explain_tells_each_kind_of_change_apart(void **state)
{
	const char *const cases[][2] = {
		{"........k........", "8|8|mix|keys\n"},
		{"KKKK.....", "0|3|high|keys\n"},
		{"..........kkkkkkkk", "10|17|mix|keys\n"},
		{".....BBB.....", "5|7|high|loop\n"},
		{".....___.....", "5|7|low|loop\n"},
		{".....ppp.....", ""},
		{"..G...KK..G....G..",
		 "6|7|high|keys\n2|2|high|cron\n10|10|high|cron\n15|15|high|cron\n"},
		{"..BBBBB.....K.......", "2|6|high|loop\n12|12|high|keys\n"},
		{".....K__.....", "6|7|low|loop\n5|5|high|keys\n"},
		{"......KKdKKK.......", "6|11|high|keys\n"},
		{"......kkkdk........", "6|10|mix|keys\n"},
		{".....BKKK.....", "6|8|high|keys\n5|5|high|loop\n"},
		{".....kkkkB.....", "5|8|mix|keys\n9|9|high|loop\n"},
		{".....KKKGG......", "5|7|high|keys\n8|9|high|cron\n"},
		{"...KKKK....KKKB.......", "3|6|high|keys\n11|13|high|keys\n14|14|high|loop\n"},
	};
	const struct scratch *scratch = *state;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		void *own;
		assert_int_equal(scratch_setup(&own), 0);
		record(own, "a", cases[i][0]);
		assert_string_equal(ask_data(own, EPISODE_KEYS, EXPLAIN_ROWS), cases[i][1]);
		scratch_teardown(&own);
	}
	record(scratch, "a", "..G....G....G..");
	assert_has(ask(scratch, "", "'view': 'explain'"), "Likewise in: 7, 12.");
}

static void explain_finds_a_slight_change_that_lasts(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 60; i++) {
		unsigned n_keys = i >= 30 && i < 45 ? 12 : 0;
		add_usual(r, random, 100 - n_keys);
		add_keys(r, n_keys);
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, EPISODE_KEYS, EXPLAIN_ROWS), "30|44|mix|keys\n");
}

static void explain_sees_a_function_that_grew_under_many_callers_or_in_itself(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 20; i++) {
		for (int caller = 0; caller < 5; caller++) {
			g_autofree char *stack = g_strdup_printf("main;f%d", caller);
			g_autofree char *locking = g_strconcat(stack, ";lock", NULL);
			recording_add(r, i == 15 ? 2 : 10, stack);
			recording_add(r, i == 5 ? 10 : 0, locking);
		}
		recording_add(r, i == 15 ? 40 : 0, "main");
		recording_next(r);
	}
	const char *text = ask(*state, "", "'view': 'explain'");
	assert_has(text, "  lock rose from 0% to 50% of a core\n"
			 "    path: main > f0 > lock (20% of the change; it has other callers)\n");
	assert_has(text, "  main itself rose from 0% to 40% of a core\n");
}

static void explain_names_the_work_of_a_program_that_is_usually_idle(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 10; i++) {
		add_keys(r, i == 4 ? 40 : 0);
		recording_next(r);
	}
	assert_string_equal(ask_data(*state, EPISODE_KEYS, EXPLAIN_ROWS), "4|4|high|keys\n");
}

static void explain_judges_each_host_by_itself(void **state)
{
	record(*state, "a", "BBBBBBBB");
	record(*state, "b", "...K....");
	record(*state, "c", "..K");
	assert_string_equal(ask_data(*state, "host " EPISODE_KEYS, EXPLAIN_ROWS),
			    "b|3|3|high|keys\n");
	const char *text = ask(*state, "", "'view': 'explain'");
	assert_has(text, "a, in a/profile-web\nNothing stands out.");
	assert_has(text, "With 3 active slots nothing is usual yet.");
}

static void explain_finds_a_long_wait(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 10; i++) {
		r->wait_ns = 10 * NSEC_PER_MSEC;
		recording_add(r, i == 4 ? 10 : 90, "main;poll");
		r->wait_ns = 800 * NSEC_PER_MSEC;
		recording_add(r, i == 4, "main;fsync");
		recording_next(r);
	}
	assert_string_equal(
		ask_data(*state, EPISODE_KEYS, EXPLAIN_ROWS ", 'filter': {'measure': 'wait'}"),
		"4|4|stall|fsync\n4|4|mix|fsync\n");
}

static void explain_names_work_that_stopped_while_the_level_held(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 20; i++) {
		recording_add(r, 300, "main;serve");
		recording_add(r, i == 9 ? 0 : 150, "main;replicate");
		recording_next(r);
	}
	assert_has(ask(*state, "", "'view': 'explain'"),
		   "Slot 9, at -: other work, at 300% of a core, usually 450%.\n  replicate fell "
		   "from 150% to 0% of a core\n");
}

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

/* From nearly idle to a large host, with a level and a mix that wobble as real ones do. */
static void explain_is_silent_on_steady_loads_of_every_size(void **state)
{
	const double sizes[] = {0.5, 2, 6, 20, 60, 200, 1000, 4000};
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	for (size_t i = 0; i < 3 * G_N_ELEMENTS(sizes); i++) {
		g_autofree char *host = g_strdup_printf("h%zu", i);
		auto_free(recording) r = recording_new(*state, host);
		for (int slot = 0; slot < 60; slot++) {
			double level = sizes[i / 3] * (1 + 0.05 * normal(random));
			double n_samples = fmax(round(level + sqrt(level) * normal(random)), 0);
			double extra = fmax(0.1 + 0.02 * normal(random), 0);
			add_usual(r, random, (unsigned)(n_samples * (1 - extra)));
			add_keys(r, (unsigned)(n_samples * extra));
			r->slot->summary.cpu_ns = (uint64_t)(level * (double)r->period_ns);
			recording_next(r);
		}
	}
	assert_string_equal(ask_data(*state, "host " EPISODE_KEYS, EXPLAIN_ROWS), "");
	assert_string_equal(
		ask_data(*state, "host " EPISODE_KEYS, EXPLAIN_ROWS ", 'filter': {'pids': [100]}"),
		"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(diff_counts_per_second_of_active_time_at_any_frequency),
		scratch_test(diff_of_a_steady_load_is_all_noise),
		scratch_test(diff_names_what_is_wrong_with_a_baseline),
		scratch_test(explain_names_a_burst_its_path_and_the_next_command),
		scratch_test(explain_tells_each_kind_of_change_apart),
		scratch_test(explain_finds_a_slight_change_that_lasts),
		scratch_test(explain_sees_a_function_that_grew_under_many_callers_or_in_itself),
		scratch_test(explain_names_the_work_of_a_program_that_is_usually_idle),
		scratch_test(explain_judges_each_host_by_itself),
		scratch_test(explain_finds_a_long_wait),
		scratch_test(explain_names_work_that_stopped_while_the_level_held),
		scratch_test(explain_is_silent_on_steady_loads_of_every_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
