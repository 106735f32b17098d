/* Several targets of one host, which have recorded some of the same threads. */
#include <time.h>

#include "base/clock.h"
#include "tests/unit/query/asking.h"

static struct recording *new_target(const struct scratch *scratch, const char *name, unsigned hz,
				    bool is_whole)
{
	struct recording *r = recording_new(scratch, name);
	r->target = name;
	r->host = "machine";
	r->period_ns = NSEC_PER_SEC / hz;
	r->is_whole = is_whole;
	return r;
}

static void next_paused(struct recording *r)
{
	r->slot->summary.paused_ns = r->slot->summary.active_ns;
	r->slot->summary.active_ns = 0;
	recording_next(r);
}

/* The host has web at 30% of a core and db at 10%. The unit has web alone, at ten times the
 * frequency. Each string has a letter for each second: r for recording, p for paused, and - for no
 * slot. */
static void record(const struct scratch *scratch, const char *unit_name, const char *host_states,
		   const char *unit_states)
{
	auto_free(recording) host = new_target(scratch, "host", 100, true);
	auto_free(recording) unit = new_target(scratch, unit_name, 1000, true);
	for (int i = 0; host_states[i]; i++) {
		if (host_states[i] == 'r') {
			recording_add_service(host, "web", 1, 30, "serve");
			recording_add_service(host, "db", 2, 10, "scan");
		}
		if (unit_states[i] == 'r')
			recording_add_service(unit, "web", 1, 300, "serve");
		struct recording *both[] = {host, unit};
		for (int k = 0; k < 2; k++) {
			char state = (k ? unit_states : host_states)[i];
			if (state == '-')
				both[k]->delay_s++;
			else
				(state == 'p' ? next_paused : recording_next)(both[k]);
		}
	}
}

static const char *top(const struct scratch *scratch, const char *more)
{
	g_autofree char *parameters =
		g_strconcat("'view': 'top', 'format': 'json'", *more ? ", " : "", more, NULL);
	return ask_data(scratch, "target service self_s core_percent", parameters);
}

static void the_host_covers_a_unit_and_the_unit_has_the_detail(void **state)
{
	record(*state, "app", "rrrr", "--rr");
	assert_string_equal(top(*state, ""), "host|web|1.2|30\nhost|db|0.4|10\n");
	assert_string_equal(top(*state, "'range': {'newest': 3}"),
			    "host|web|0.9|30\nhost|db|0.3|10\n");
	assert_has(ask(*state, "", "'view': 'dump'"), "host, slots 0-3 on machine");
	assert_string_equal(top(*state, "'target': 'web', 'range': {'newest': 2}"),
			    "app|web|0.6|30\n");
	assert_string_equal(top(*state, "'target': 'web'"), "app|web|0.6|15\nhost|web|0.6|15\n");
	assert_string_equal(top(*state, "'target': 'web', 'range': {'newest': 3}"),
			    "app|web|0.6|20\nhost|web|0.3|10\n");
}

static void a_unit_fills_in_where_the_host_was_not_recording(void **state)
{
	record(*state, "app", "-rpr", "rrrr");
	assert_string_equal(top(*state, ""), "host|web|0.6|15\napp|web|0.6|15\nhost|db|0.2|5\n");
	assert_has(ask(*state, "", "'view': 'dump'"), "Name one: app, host. Or name a service");
}

static void a_target_that_has_stopped_is_not_among_the_newest(void **state)
{
	record(*state, "app", "----rrrr", "rr------");
	assert_string_equal(top(*state, "'range': {'newest': 2}"),
			    "host|web|0.6|30\nhost|db|0.2|10\n");
	assert_string_equal(top(*state, "'target': 'web', 'range': {'newest': 2}"),
			    "host|web|0.6|30\n");
}

static void a_target_with_nothing_in_the_range_gives_way_to_its_service(void **state)
{
	record(*state, "web", "rrrr", "--rr");
	const char *early = "'target': 'web', 'range': {'until_ns': 1800000002000000000}";
	assert_string_equal(top(*state, "'target': 'web'"), "web|web|0.6|30\n");
	assert_string_equal(top(*state, early), "host|web|0.6|30\n");
	g_autofree char *dump = g_strconcat("'view': 'dump', ", early, NULL);
	assert_has(ask(*state, "", dump), "This is the service web, as host recorded it.");
}

static void a_paused_target_gives_way_too(void **state)
{
	record(*state, "web", "rrrr", "rrpp");
	assert_string_equal(top(*state, "'target': 'web', 'range': {'newest': 2}"),
			    "host|web|0.6|30\n");
}

static void a_target_that_ended_long_ago_points_to_its_service(void **state)
{
	auto_free(recording) host = new_target(*state, "host", 100, true);
	auto_free(recording) unit = new_target(*state, "web", 100, true);
	host->delay_s = time(NULL) - RECORDING_START_S;
	unit->delay_s = host->delay_s - 3600;
	recording_add_service(host, "web", 1, 10, "serve");
	recording_add_service(unit, "web", 1, 20, "serve");
	recording_next(host);
	recording_next(unit);
	const char *text =
		ask(*state, "", "'view': 'dump', 'target': 'web', 'range': {'newest': 9}");
	assert_has(text, "and host has recorded that service since");
	assert_has(text, "20 samples");
}

static void a_sample_that_the_host_missed_by_chance_is_not_added(void **state)
{
	auto_free(recording) host = new_target(*state, "host", 100, true);
	auto_free(recording) unit = new_target(*state, "app", 1000, true);
	for (int i = 0; i < 10; i++) {
		recording_add_service(host, "db", 2, 10, "scan");
		if (i == 4)
			recording_add_service(host, "web", 1, 1, "serve");
		recording_add_service(unit, "web", 1, 1, "serve");
		recording_next(host);
		recording_next(unit);
	}
	assert_string_equal(top(*state, ""), "host|db|1|10\nhost|web|0.01|0.1\n");
}

static void a_target_that_got_another_selector_stops_covering(void **state)
{
	auto_free(recording) first = new_target(*state, "first", 100, true);
	auto_free(recording) unit = new_target(*state, "app", 100, true);
	for (int i = 0; i < 4; i++) {
		recording_add_service(first, i ? "db" : "web", 1 + !i, 50, "work");
		recording_add_service(unit, "web", 2, 50, "work");
		recording_next(first);
		recording_next(unit);
	}
	assert_string_equal(top(*state, ""),
			    "first|db|1.5|37.5\napp|web|1.5|37.5\nfirst|web|0.5|12.5\n");
}

static void a_quiet_service_counts_after_another_target_has_let_go_of_it(void **state)
{
	auto_free(recording) first = new_target(*state, "first", 100, true);
	auto_free(recording) unit = new_target(*state, "app", 100, true);
	for (int i = 0; i < 4; i++) {
		first->slot->summary.selector = i ? 2 : 1;
		recording_add_service(first, i ? "db" : "web", 1 + !i, i ? 50 : 1, "work");
		recording_add_service(unit, "web", 2, 1, "work");
		recording_next(first);
		recording_next(unit);
	}
	assert_string_equal(top(*state, ""), "first|db|1.5|37.5\napp|web|0.04|1\n");
}

static void a_target_s_short_first_slot_gives_way(void **state)
{
	auto_free(recording) host = new_target(*state, "host", 100, true);
	auto_free(recording) unit = new_target(*state, "app", 1000, true);
	unit->slot->summary.duration_ns = unit->slot->summary.active_ns = 700 * NSEC_PER_MSEC;
	for (int i = 0; i < 2; i++) {
		recording_add_service(host, "web", 1, 100, "serve");
		recording_add_service(unit, "web", 1, i ? 1000 : 700, "serve");
		recording_next(host);
		recording_next(unit);
	}
	assert_string_equal(ask_data(*state, "target self_s", "'view': 'top', 'target': 'web'"),
			    "app|1\nhost|1\n");
}

static void targets_in_one_scope_share_only_their_common_processes(void **state)
{
	auto_free(recording) a = new_target(*state, "a", 100, false);
	auto_free(recording) b = new_target(*state, "b", 1000, false);
	for (int i = 0; i < 2; i++) {
		recording_add_service(a, "session-3.scope", 1, 10, "only_a");
		recording_add_service(b, "session-3.scope", 2, 200, "only_b");
		if (i) {
			recording_add_service(a, "session-3.scope", 3, 60, "both");
			recording_add_service(b, "session-3.scope", 3, 600, "both");
		}
		recording_next(a);
		recording_next(b);
	}
	assert_string_equal(
		ask_data(*state, "function target self_s", "'view': 'top', 'format': 'json'"),
		"both|b|0.6\nonly_b|b|0.4\nonly_a|a|0.2\n");
	const char *text = ask(*state, "", "'view': 'dump', 'target': 'session-3.scope'");
	assert_has(text, ", 2.0 s active\n1020 samples");
	assert_has(text, "about 1.2 s of CPU time");
	assert_has(text, "From the targets b+a,");
	text = ask(*state, "", "'view': 'services', 'target': 'session-3.scope'");
	assert_has(text, ", 2.0 s active\n1020 samples");
	assert_has(text, "about 1.2 s of CPU time");
}

static void a_target_that_adds_nothing_is_dropped_beside_two_that_do(void **state)
{
	const char *const names[] = {"a", "b", "c"};
	for (uint32_t i = 0; i < 3; i++) {
		auto_free(recording) r = new_target(*state, names[i], 100, false);
		recording_add_service(r, "session-3.scope", MIN(i, 1), 10, "work");
		recording_next(r);
	}
	assert_string_equal(top(*state, ""),
			    "a|session-3.scope|0.1|10\nb|session-3.scope|0.1|10\n");
}

static void slots_without_labels_count_once_too(void **state)
{
	auto_free(recording) a = new_target(*state, "a", 100, false);
	auto_free(recording) b = new_target(*state, "b", 100, false);
	recording_add(a, 10, "shared");
	recording_add(b, 10, "shared");
	b->tid = 7;
	recording_add(b, 5, "own");
	recording_next(a);
	recording_next(b);
	assert_string_equal(
		ask_data(*state, "function self_samples", "'view': 'top', 'format': 'json'"),
		"shared|10\nown|5\n");
}

static void waits_come_from_the_target_that_has_them(void **state)
{
	auto_free(recording) host = new_target(*state, "host", 1000, true);
	auto_free(recording) unit = new_target(*state, "app", 100, true);
	for (int i = 0; i < 20; i++) {
		recording_add_service(host, "web", 1, 100, "main;serve");
		recording_add_service(host, "db", 2, 100, "main;scan");
		unit->wait_ns = 0;
		recording_add_service(unit, "web", 1, 10, "main;serve");
		unit->wait_ns = 900 * NSEC_PER_MSEC;
		recording_add(unit, 1, i == 12 ? "main;serve;!lock" : "main;idle;!poll");
		recording_next(host);
		recording_next(unit);
	}
	assert_has(ask_data(*state, "reason", "'view': 'waits', 'target': 'web'"), "lock");
	assert_string_equal(ask_data(*state, "kind first_slot target service",
				     "'view': 'explain', 'format': 'json'"),
			    "stall|12|app|web\n");
}

static void a_followed_service_keeps_to_its_target_while_that_has_no_new_slot(void **state)
{
	record(*state, "app", "rrrr", "--rr");
	assert_string_equal(ask_data(*state, "target slot",
				     "'view': 'timeline', 'format': 'json', 'target': 'web', "
				     "'range': {'after_slot': 3}, 'options': {'slots-of': 'host'}"),
			    "");
}

static void the_heading_has_the_slots_for_which_another_target_stands_in(void **state)
{
	auto_free(recording) host = new_target(*state, "host", 100, true);
	auto_free(recording) part = new_target(*state, "part", 100, false);
	part->delay_s = 2;
	for (int i = 0; i < 4; i++) {
		recording_add_service(host, "web", 1, 10, "serve");
		recording_next(host);
		if (i < 2)
			continue;
		part->wait_ns = 0;
		recording_add_service(part, "web", 1, 10, "serve");
		part->wait_ns = 900 * NSEC_PER_MSEC;
		recording_add(part, 1, "serve;!lock");
		recording_next(part);
	}
	assert_has(ask(*state, "", "'view': 'waits', 'target': 'web'"), "web, slots 0-3 of host");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_host_covers_a_unit_and_the_unit_has_the_detail),
		scratch_test(a_unit_fills_in_where_the_host_was_not_recording),
		scratch_test(a_target_that_has_stopped_is_not_among_the_newest),
		scratch_test(a_target_with_nothing_in_the_range_gives_way_to_its_service),
		scratch_test(a_paused_target_gives_way_too),
		scratch_test(a_target_that_ended_long_ago_points_to_its_service),
		scratch_test(a_sample_that_the_host_missed_by_chance_is_not_added),
		scratch_test(a_target_that_got_another_selector_stops_covering),
		scratch_test(a_quiet_service_counts_after_another_target_has_let_go_of_it),
		scratch_test(a_target_s_short_first_slot_gives_way),
		scratch_test(targets_in_one_scope_share_only_their_common_processes),
		scratch_test(a_target_that_adds_nothing_is_dropped_beside_two_that_do),
		scratch_test(slots_without_labels_count_once_too),
		scratch_test(waits_come_from_the_target_that_has_them),
		scratch_test(a_followed_service_keeps_to_its_target_while_that_has_no_new_slot),
		scratch_test(the_heading_has_the_slots_for_which_another_target_stands_in),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
