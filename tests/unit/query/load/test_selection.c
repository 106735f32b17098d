/* Which samples a query takes, and what they weigh: ranges, filters, measures and merges. */
#include <fcntl.h>

#include "base/clock.h"
#include "tests/unit/query/asking.h"

static const char *folded(const struct scratch *scratch, const char *key, const char *members)
{
	g_autofree char *call =
		g_strdup_printf("'view': 'dump', 'format': 'folded', '%s': {%s}", key, members);
	return ask_data(scratch, "", call);
}

static const char *slots(const struct scratch *scratch, const char *range)
{
	g_autofree char *call = g_strdup_printf("'view': 'timeline', 'range': {%s}", range);
	return ask(scratch, "slot", call);
}

/* Slots 0, 1, 2, 5 and 6, each a second after the one before it in number. */
static void record_with_a_gap(const struct scratch *scratch)
{
	auto_free(recording) r = recording_new(scratch, "a");
	for (int i = 0; i < 5; i++) {
		r->slot->summary.number += i == 3 ? 2 : 0;
		recording_add(r, 1U << i, "main");
		recording_next(r);
	}
}

static void a_range_takes_its_slots(void **state)
{
	record_with_a_gap(*state);
	assert_string_equal(slots(*state, "'first_slot': 1, 'last_slot': 2"), "1\n2\n");
	assert_string_equal(slots(*state, "'first_slot': 5"), "5\n6\n");
	assert_string_equal(slots(*state, "'after_slot': 5"), "6\n");
	assert_string_equal(slots(*state, "'after_slot': 6"), "");
	assert_string_equal(slots(*state, "'after_slot': 2"),
			    "# -- gap: 2 slots missing --\n5\n6\n");
	assert_string_equal(folded(*state, "range", "'newest': 3"), "main 28\n");
	assert_string_equal(
		slots(*state, "'since_ns': 1800000000500000000, 'until_ns': 1800000002000000000"),
		"0\n1\n");
	assert_string_equal(slots(*state, "'since_ns': 1800000006000000000"), "6\n");
}

static void what_a_range_lacks_is_named(void **state)
{
	record_with_a_gap(*state);
	assert_string_equal(slots(*state, "'first_slot': 2, 'last_slot': 8"),
			    "warning: Missing from web: slots 3-4, 7-8.\n"
			    "2\n# -- gap: 2 slots missing --\n5\n6\n");
	assert_string_equal(slots(*state, "'first_slot': 3, 'last_slot': 4"),
			    "error: That range holds no slots. web has slots 0-2, 5-6.\n");
	assert_has(slots(*state, "'first_slot': 2, 'last_slot': 1"),
		   "error: The range is reversed");
	assert_has(slots(*state, "'since_ns': 1799999940000000000"), "the 60.0 s before slot 0");
	assert_has(slots(*state, "'newest': 1, 'first_slot': 1"), "InvalidParameter");
}

static void a_damaged_slot_costs_only_itself(void **state)
{
	record_with_a_gap(*state);
	const struct scratch *scratch = *state;
	auto_close int fd = openat(scratch->fd, "a/profile-web/slot-00001.profile", O_WRONLY);
	assert_int_equal(ftruncate(fd, 40), 0);
	const char *text = ask(scratch, "", "'view': 'dump', 'format': 'folded'");
	assert_has(text, "slot-00001.profile is damaged");
	assert_has(text, "main 29\n");
}

static void the_timeline_is_coloured_by_load_and_follows_a_filter(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	const unsigned loads[] = {9, 10, 60, 61, 71, 81, 91};
	for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
		recording_add(r, loads[i] - 2, "main;a");
		recording_add(r, 2, "main;b");
		recording_next(r);
	}
	assert_string_equal(
		ask(*state, "cpu_percent style", "'view': 'timeline'"),
		"9|green\n10|-\n60|-\n61|bright\n71|yellow\n81|magenta\n91|bright_red\n");
	assert_string_equal(
		ask(*state, "cpu_percent samples",
		    "'view': 'timeline', 'range': {'newest': 1}, 'filter': {'focus': '^b'}"),
		"2|2\n");
}

static void record_threads(const struct scratch *scratch)
{
	auto_free(recording) r = recording_new(scratch, "a");
	recording_add(r, 1, "main;parse");
	recording_add(r, 2, "main;send;write_[k]");
	r->tid = 101;
	r->thread = "io-1";
	recording_add(r, 4, "main;send");
	r->pid = r->tid = 200;
	r->thread = "io-2";
	recording_add(r, 8, "flush_[k]");
	recording_next(r);
}

static void filters_keep_the_samples_that_they_name(void **state)
{
	record_threads(*state);
	const char *const cases[][2] = {
		{"'threads': ['io-*']", "flush_[k] 8\nmain;send 4\n"},
		{"'threads': ['101', 'nothing']", "main;send 4\n"},
		{"'pids': [200]", "flush_[k] 8\n"},
		{"'pids': [100], 'threads': ['io-?']", "main;send 4\n"},
		{"'focus': '^send$'", "main;send 4\nmain;send;write_[k] 2\n"},
		{"'focus': 'send', 'ignore': 'write'", "main;send 4\n"},
		{"'no_kernel': true", "[kernel] 8\nmain;parse 1\nmain;send 6\n"},
		{"'no_kernel': true, 'focus': 'write'", "main;send 2\n"},
		{"'by': 'thread', 'focus': 'send'",
		 "io-1 (101);main;send 4\nmain (100);main;send;write_[k] 2\n"},
		{"'by': 'process', 'ignore': 'send'",
		 "app (100);main;parse 1\napp (200);flush_[k] 8\n"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(folded(*state, "filter", cases[i][0]), cases[i][1]);
	assert_has(folded(*state, "filter", "'focus': '('"), "regular expression");
	assert_has(ask(*state, "", "'view': 'lines', 'filter': {'pids': [1]}"),
		   "The filters leave none of the range's 15 samples.");
}

static void python_frames_mix_with_native_ones_or_stand_alone(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 3, "main;get@web.py:11;?");
	recording_add(r, 1, "main");
	recording_next(r);
	assert_string_equal(folded(*state, "filter", ""), "get;[libz.so.1+0x40] 3\nmain 1\n");
	assert_has(folded(*state, "filter", "'frames': 'native'"), "main;get;[libz");
	assert_string_equal(ask_data(*state, "site self_samples",
				     "'view': 'lines', 'filter': {'frames': 'python_only'}"),
			    "web.py:11:get|3\n[native]|1\n");
}

static void wall_time_is_cpu_and_waiting_time_together(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	recording_add(r, 10, "main;work");
	r->wait_ns = 450 * NSEC_PER_MSEC;
	recording_add(r, 2, "main;sleep");
	recording_next(r);
	assert_string_equal(folded(*state, "filter", ""), "main;work 10\n");
	assert_string_equal(folded(*state, "filter", "'measure': 'wait'"), "main;sleep 900000\n");
	const char *text = ask(*state, "self_percent function",
			       "'view': 'functions', 'filter': {'measure': 'wall'}");
	assert_has(text, "90|sleep\n10|work\n");
	assert_has(text, "12 samples, 1.00 s of wall time");
}

static void hosts_merge_by_weight_and_by_period(void **state)
{
	auto_free(recording) a = recording_new(*state, "a");
	a->host_weight = 3;
	recording_add(a, 10, "main;slow");
	recording_next(a);
	auto_free(recording) b = recording_new(*state, "b");
	b->period_ns = NSEC_PER_MSEC;
	recording_add(b, 50, "other_order;main");
	recording_add(b, 50, "main;slow");
	recording_next(b);

	assert_string_equal(folded(*state, "filter", "'focus': 'slow'"), "main;slow 350\n");
	assert_string_equal(folded(*state, "filter", "'by': 'host', 'focus': 'slow'"),
			    "a;main;slow 300\nb;main;slow 50\n");
	assert_string_equal(ask_data(*state, "function total_s total_samples",
				     "'view': 'functions', 'format': 'tsv'"),
			    "slow|0.35|60\nmain|0.4|110\nother_order|0.05|50\n");
	assert_string_equal(ask_data(*state, "host percent core_percent", "'view': 'threads'"),
			    "a|75|10\nb|25|10\n");
}

static void the_target_is_needed_once_several_have_history(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	assert_has(slots(*state, ""), "error: There is no history in a yet. profctl status shows");
	recording_next(r);
	r->target = "worker";
	recording_next(r);
	assert_has(ask(*state, "", "'view': 'lines'"), "Name one: web, worker.");
	assert_string_equal(ask(*state, "slot", "'view': 'timeline', 'target': 'worker'"), "1\n");
	assert_has(ask(*state, "", "'view': 'timeline', 'target': 'wroker'"),
		   "Did you mean worker?");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_range_takes_its_slots),
		scratch_test(what_a_range_lacks_is_named),
		scratch_test(a_damaged_slot_costs_only_itself),
		scratch_test(the_timeline_is_coloured_by_load_and_follows_a_filter),
		scratch_test(filters_keep_the_samples_that_they_name),
		scratch_test(python_frames_mix_with_native_ones_or_stand_alone),
		scratch_test(wall_time_is_cpu_and_waiting_time_together),
		scratch_test(hosts_merge_by_weight_and_by_period),
		scratch_test(the_target_is_needed_once_several_have_history),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
