/* The views of one range, on profiles that are small enough to work out by hand. */
#include "base/clock.h"
#include "tests/unit/query/asking.h"

/* 100 samples. `copy` has two callers, and `walk` calls itself. */
static void record_server(const struct scratch *scratch)
{
	auto_free(recording) r = recording_new(scratch, "a");
	recording_add(r, 40, "main@src/m.c:11;serve@src/m.c:21;copy@src/u.c:11");
	recording_add(r, 10, "main@src/m.c:11;serve@src/m.c:22;copy@src/u.c:12");
	recording_add(r, 1, "main@src/m.c:11;serve@src/m.c:23");
	recording_add(r, 9, "main@src/m.c:11;serve@src/m.c:24;write_[k]");
	recording_next(r);
	r->tid = 101;
	r->thread = "io-1";
	recording_add(r, 25, "main@src/m.c:12;walk@src/m.c:31;walk@src/m.c:31;walk@src/m.c:32");
	recording_add(r, 15, "main@src/m.c:12;walk@src/m.c:31;walk@src/m.c:33;copy@src/u.c:11");
	recording_next(r);
}

static void lines_come_by_self_time_and_recursion_counts_once(void **state)
{
	record_server(*state);
	assert_string_equal(
		ask_data(*state, "self_percent total_s self_s site source", "'view': 'lines'"),
		"55|0.55|0.55|u.c:11:copy|src/u.c:11\n"
		"25|0.25|0.25|m.c:32:walk|src/m.c:32\n"
		"10|0.1|0.1|u.c:12:copy|src/u.c:12\n"
		"9|0.09|0.09|write_[k]|-\n"
		"1|0.01|0.01|m.c:23:serve|src/m.c:23\n");
	assert_has(ask_data(*state, "file line self_samples total_samples",
			    "'view': 'lines', 'format': 'tsv'"),
		   "src/m.c|31|0|40\n");
	const char *cut = ask(*state, "site", "'view': 'lines', 'options': {'limit': '10%'}");
	assert_has(cut, "u.c:12:copy\n# 10.0% in 2 more lines under 10%");
	assert_true(g_str_has_suffix(
		cut, "100 samples, 1.00 s of CPU time; none lost, cut or unnamed.\n"));
}

static void functions_show_their_lines_over_one_percent_only_to_people(void **state)
{
	record_server(*state);
	assert_string_equal(
		ask_data(*state, "self_percent total_s site source", "'view': 'functions'"),
		"65|0.65|u.c:10:copy|-\n"
		"55|0.55|    u.c:11|src/u.c:11\n"
		"10|0.1|    u.c:12|src/u.c:12\n"
		"25|0.4|m.c:30:walk|-\n"
		"25|0.25|    m.c:32|src/m.c:32\n"
		"9|0.09|write_[k]|-\n"
		"1|0.6|m.c:20:serve|-\n"
		"0|1|m.c:10:main|-\n");
	assert_string_equal(
		ask_data(*state, "function self_samples", "'view': 'functions', 'format': 'json'"),
		"copy|65\nwalk|25\nwrite_[k]|9\nserve|1\nmain|0\n");
}

static void a_function_under_a_twentieth_of_a_percent_is_left_out_of_the_text(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 3997, "big");
	recording_add(r, 2, "small");
	recording_add(r, 1, "tiny");
	recording_next(r);
	assert_has(ask(*state, "site", "'view': 'functions'"),
		   "app:big\napp:small\n# <0.1% in 1 more function under 0.05%");
	assert_has(ask(*state, "function", "'view': 'functions', 'format': 'tsv'"), "tiny\n");
	assert_has(ask(*state, "site", "'view': 'lines'"), "100.0% in app: build it with -g");
}

static void callers_gives_call_sites_own_lines_and_callees(void **state)
{
	record_server(*state);
	assert_string_equal(
		ask_data(*state, "role share_percent self_samples function line",
			 "'view': 'callers', 'format': 'tsv', 'options': {'function': 'walk'}"),
		"function|100|25|walk|30\n"
		"caller|100|25|walk|31\n"
		"caller|100|0|main|12\n"
		"line|100|0|walk|31\n"
		"line|62.5|25|walk|32\n"
		"line|37.5|0|walk|33\n"
		"callee|100|25|walk|30\n"
		"callee|37.5|15|copy|10\n");
	assert_has(
		ask(*state, "total_s source", "'view': 'callers', 'options': {'function': 'copy'}"),
		"copy in u.c:10\nTotal 0.65 s (65.0% of all time), self 0.65 s (65.0%).\n\n"
		"Called from\n0.4|src/m.c:21\n0.15|src/m.c:33\n0.1|src/m.c:22\n\n"
		"Its lines\n0.55|src/u.c:11\n0.1|src/u.c:12\n\n100 samples");
}

static const char *choose(const struct scratch *scratch, const char *name)
{
	g_autofree char *call = g_strdup_printf(
		"'view': 'callers', 'format': 'tsv', 'options': {'function': '%s'}", name);
	return ask_data(scratch, "role total_samples", call);
}

static void an_ambiguous_name_lists_spellings_that_each_choose_one(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 4, "work@x/one.c:11");
	recording_add(r, 3, "work@x/two.c:11");
	recording_add(r, 2, "work@y/two.c:11");
	recording_add(r, 1, "work@z/two.c:21");
	recording_next(r);
	assert_string_equal(
		ask(*state, "", "'view': 'callers', 'options': {'function': 'work'}"),
		"error: \"work\" is ambiguous. Name one of: one.c:work (40.0%), "
		"x/two.c:10:work (30.0%), y/two.c:10:work (20.0%), two.c:20:work (10.0%).\n");
	assert_has(choose(*state, "one.c:work"), "function|4\n");
	assert_has(choose(*state, "x/two.c:10:work"), "function|3\n");
	assert_has(choose(*state, "y/two.c:work"), "function|2\n");
	assert_has(choose(*state, "two.c:21:work"), "function|1\n");
	assert_has(choose(*state, "ne.c:work"), "error: No sample");
}

static void a_function_is_found_by_the_names_that_people_use(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 5, "_ZN2db5Table4findIiEEvv@t.cc:11");
	recording_add(r, 3, "Handler.get@web.py:11");
	recording_add(r, 2, "write_[k]");
	recording_next(r);
	const char *const spellings[] = {"db::Table::find<int>",
					 "t.cc:db::Table::find<int>",
					 "Table::find",
					 "find",
					 "app:find",
					 "_ZN2db5Table4findIiEEvv"};
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		assert_has(choose(*state, spellings[i]), "function|5\n");
	assert_has(choose(*state, "web.py:get"), "function|3\n");
	assert_has(choose(*state, "write"), "function|2\n");
	assert_has(choose(*state, "handler"), "Did you mean Handler.get (30.0%)?");
	assert_has(choose(*state, "Handler.gte"), "Did you mean Handler.get?");
	assert_has(ask(*state, "", "'view': 'callers'"), "error: Name a function");
}

static void the_hot_path_forks_above_the_limit_and_is_red_past_ten_percent(void **state)
{
	record_server(*state);
	assert_string_equal(ask_data(*state, "total_percent self_percent tree source style",
				     "'view': 'hotpath'"),
			    "100|0|main|-|-\n"
			    "60|1|+- serve|src/m.c:11|-\n"
			    "50|50||  +- copy|src/m.c:21|red\n"
			    "-|40||  |    at u.c:11|src/u.c:11|dim\n"
			    "-|10||  |    at u.c:12|src/u.c:12|dim\n"
			    "9|9||  +- write_[k]|src/m.c:24|-\n"
			    "40|0|+- walk (2 deep)|src/m.c:12|-\n"
			    "25|25|   +- walk|src/m.c:31|red\n"
			    "-|25|   |    at m.c:32|src/m.c:32|dim\n"
			    "15|15|   +- copy|src/m.c:33|red\n"
			    "-|15|        at u.c:11|src/u.c:11|dim\n");
	assert_string_equal(
		ask_data(*state, "depth function call_line",
			 "'view': 'hotpath', 'format': 'tsv', 'options': {'limit': '40'}"),
		"0|main|-\n1|serve|11\n2|copy|21\n1|walk|12\n2|walk|31\n");
}

static void threads_have_shares_and_those_not_recorded_have_none(void **state)
{
	record_server(*state);
	const char *keys = "percent core_percent samples tid thread";
	assert_string_equal(ask_data(*state, keys, "'view': 'threads'"),
			    "60|30|60|100|main\n40|20|40|101|io-1\n");

	auto_free(recording) r = recording_new(*state, "b");
	struct slot_thread other = {100, 102, .name = slot_add_string(r->tables, "gc")};
	uint32_t index = slot_add_thread(r->tables, &other);
	g_array_append_val(r->slot->filtered_threads, index);
	recording_next(r);
	assert_has(ask(*state, keys, "'view': 'threads'"), "does not record them:\n-|-|-|102|gc\n");
}

static void top_fits_its_rows_and_the_overview_follows_the_hot_path(void **state)
{
	record_server(*state);
	assert_string_equal(
		ask_data(*state, "core_percent self_percent function",
			 "'view': 'top', 'range': {'newest': 1}, 'options': {'rows': '2'}"),
		"25|62.5|walk\n15|37.5|copy\n");
	assert_has(ask(*state, "total_percent function", "'view': 'dump'"),
		   "outermost call\n100|main\n60|serve\n50|copy\n\n");
}

static void a_bad_option_gets_an_error_and_no_heading(void **state)
{
	record_server(*state);
	const char *const limits[] = {"", "x", "5%%", "-1", "101", "nan"};
	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		g_autofree char *call =
			g_strdup_printf("'view': 'hotpath', 'options': {'limit': '%s'}", limits[i]);
		assert_true(g_str_has_prefix(ask(*state, "", call), "error: --limit takes"));
	}
	assert_has(ask(*state, "", "'view': 'top', 'options': {'rows': '0'}"), "error: \"0\"");
	assert_has(ask(*state, "", "'view': 'lines', 'format': 'svg'"),
		   "no lines in the format svg");
}

static const char *const reports[] = {"dump",    "lines", "functions", "callers", "hotpath",
				      "threads", "top",   "diff",      "explain"};

static const char *ask_report(const struct scratch *scratch, const char *view)
{
	g_autofree char *call = g_strdup_printf(
		"'view': '%s', 'options': {'function': 'main', 'baseline': '0'}", view);
	return ask(scratch, "function site tree thread", call);
}

static void every_report_says_what_was_cut_or_unnamed_and_what_to_install(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 70, "main");
	recording_add(r, 10, "main;?;callback");
	recording_add(r, 15, "main;?");
	r->end = STACK_CUT_NO_RULE;
	recording_add(r, 5, "?");
	r->slot->summary.n_lost[LOSS_RING_FULL] = 25;
	slot_add_note(r->slot, r->tables, "node lacks a flag.");
	recording_next(r);
	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
		const char *text = ask_report(*state, reports[i]);
		if (g_str_equal(reports[i], "top")) {
			assert_has(text, "5.0% cut, 30.0% with unnamed frames");
			continue;
		}
		assert_has(text, "Lost 25 samples (20.0%)");
		assert_has(text, "5.0% of stacks were cut short");
		assert_has(text, "5.0% in libz.so.1\n");
		assert_has(text, "30.0% of stacks have unnamed frames, and 20.0% end in one:\n"
				 "   30.0% in libz.so.1: install zlib1g-dbgsym\n");
		assert_has(text, "Note: node lacks a flag.\n100 samples, 1.00 s of CPU time.\n");
	}
}

static void samples_that_disagree_with_the_kernels_count_are_remarked_on(void **state)
{
	static const struct {
		unsigned n_samples, n_filtered, counted_ms;
		const char *remark;
	} slots[] = {
		{2000, 0, 15000,
		 "stand for 20.0 s of CPU time, but the kernel counted 15.0 s: it may"},
		{1500, 0, 20000,
		 "stand for 15.0 s of CPU time, but the kernel counted 20.0 s: a timer"},
		{0, 0, 1000, "but the kernel counted 1.0 s"},
		{9000, 0, 100000, NULL}, /* Beyond chance, but small. */
		{70, 0, 1000, NULL},     /* Large, but within chance. */
		{1000, 1000, 20000, NULL},
	};
	auto_free(recording) r = recording_new(*state, "a");
	for (size_t i = 0; i < G_N_ELEMENTS(slots); i++) {
		recording_add(r, slots[i].n_samples, "main");
		r->slot->summary.n_filtered = slots[i].n_filtered;
		r->slot->summary.cpu_ns = slots[i].counted_ms * NSEC_PER_MSEC;
		recording_next(r);
		g_autofree char *question = g_strdup_printf(
			"'view': 'lines', 'range': {'first_slot': %zu, 'last_slot': %zu}", i, i);
		const char *answer = ask(*state, "site", question);
		assert_lacks(answer, "error");
		check_has(answer, slots[i].remark ?: "but the kernel", slots[i].remark, __FILE__,
			  __LINE__);
	}
}

static void every_report_of_an_idle_range_says_so(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_next(r);
	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
		assert_true(
			g_str_has_suffix(ask_report(*state, reports[i]), "No samples recorded.\n"));
}

static void a_filter_that_leaves_nothing_is_not_called_an_idle_range(void **state)
{
	record_server(*state);
	const char *text = ask(*state, "", "'view': 'lines', 'filter': {'focus': 'absent'}");
	assert_has(text, "The filters leave none");
	assert_lacks(text, "No samples recorded.");
}

static void top_and_dump_keep_to_a_limit(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 97, "main;large");
	recording_add(r, 3, "main;small");
	recording_next(r);
	const char *const views[] = {"'view': 'top'", "'view': 'dump'"};
	for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
		g_autofree char *limited =
			g_strconcat(views[i], ", 'options': {'limit': '5%'}", NULL);
		assert_has(ask(*state, "function", views[i]), "small");
		assert_has(ask(*state, "function", limited), "large");
		assert_lacks(ask(*state, "function", limited), "small");
	}
}

static void names_stay_text_in_every_report(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	r->thread = "\x1b[2J\xff";
	recording_add(r, 1, "main;\x1b[2J\n%s%n\xff@\x1b[2J.c:11");
	recording_next(r);
	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
		assert_lacks(ask_report(*state, reports[i]), "\x1b");
	assert_has(ask_report(*state, "lines"), "?[2J.c:11:?[2J?%s%n\uFFFD");
}

static void long_work_reports_its_progress(void **state)
{
	record_server(*state);
	assert_has(ask_progress(*state, "'view': 'lines'"), "Reading slots\n");
}

static uint64_t draw_extreme(GRand *random)
{
	static const uint64_t values[] = {0, 1, 10000000, 1000000000, INT64_MAX, UINT64_MAX};
	return values[g_rand_int_range(random, 0, G_N_ELEMENTS(values))];
}

/* A file that passes its checksums may still come from anywhere. */
static void every_report_ends_well_whatever_numbers_the_slots_hold(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	auto_free(recording) r = recording_new(*state, "a");
	for (int i = 0; i < 200; i++) {
		r->period_ns = draw_extreme(random);
		r->host_weight = draw_extreme(random);
		recording_add(r, g_rand_int_range(random, 0, 3), "main;a@a.c:1");
		recording_add(r, g_rand_int_range(random, 1, 3), "main;?");
		r->slot->summary.duration_ns = draw_extreme(random);
		r->slot->summary.active_ns = draw_extreme(random);
		r->slot->summary.cpu_ns = draw_extreme(random);
		recording_next(r);
	}
	for (int first = 0; first < 200; first += 10) {
		for (size_t i = 0; i <= G_N_ELEMENTS(reports); i++) {
			bool is_report = i < G_N_ELEMENTS(reports);
			g_autofree char *call = g_strdup_printf(
				"'view': '%s', 'range': {'first_slot': %d, 'last_slot': %d},"
				"'options': {'function': 'main', 'baseline': '%d'}",
				is_report ? reports[i] : "timeline", first, first + 9, first / 2);
			const char *text = ask(*state, "slot", call);
			assert_lacks(text, "nan");
			if (is_report && !strstr(text, "nothing to compare"))
				assert_has(text, " s of CPU time");
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(lines_come_by_self_time_and_recursion_counts_once),
		scratch_test(functions_show_their_lines_over_one_percent_only_to_people),
		scratch_test(a_function_under_a_twentieth_of_a_percent_is_left_out_of_the_text),
		scratch_test(callers_gives_call_sites_own_lines_and_callees),
		scratch_test(an_ambiguous_name_lists_spellings_that_each_choose_one),
		scratch_test(a_function_is_found_by_the_names_that_people_use),
		scratch_test(the_hot_path_forks_above_the_limit_and_is_red_past_ten_percent),
		scratch_test(threads_have_shares_and_those_not_recorded_have_none),
		scratch_test(top_fits_its_rows_and_the_overview_follows_the_hot_path),
		scratch_test(a_bad_option_gets_an_error_and_no_heading),
		scratch_test(every_report_says_what_was_cut_or_unnamed_and_what_to_install),
		scratch_test(samples_that_disagree_with_the_kernels_count_are_remarked_on),
		scratch_test(every_report_of_an_idle_range_says_so),
		scratch_test(names_stay_text_in_every_report),
		scratch_test(a_filter_that_leaves_nothing_is_not_called_an_idle_range),
		scratch_test(top_and_dump_keep_to_a_limit),
		scratch_test(long_work_reports_its_progress),
		scratch_test(every_report_ends_well_whatever_numbers_the_slots_hold),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
