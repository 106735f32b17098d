/* What `services` and `timeline` make of tallies, vitals and events. */
#include "tests/unit/query/asking.h"

#include "base/clock.h"
#include "store/slot/value_names.h"

#define DB "service=db"
#define WEB_A "container=app&image=v1&namespace=shop&pod=web-a&service=web"
#define WEB_B "container=app&image=v2&namespace=shop&pod=web-b&service=web"
#define SERVICES "'view': 'services', 'format': 'json'"
#define TIMELINE "'view': 'timeline', 'format': 'json'"

static struct recording *start_host(const struct scratch *s)
{
	struct recording *r = recording_new(s, "a");
	r->target = "host";
	return r;
}

static void run(struct recording *r, const char *labels, unsigned n_samples)
{
	r->labels = labels;
	r->tid = r->pid = 100 + g_str_hash(labels ?: "") % 1000;
	recording_add(r, n_samples, labels && strstr(labels, "web") ? "main;serve" : "main;query");
}

static void put(struct recording *r, const char *labels, const char *name, uint64_t value)
{
	slot_values_put(&r->slot->values,
			&(struct slot_value){labels, name, UNIT_COUNT, g_str_equal(name, VALUE_RSS),
					     value});
}

static void happen(struct recording *r, const char *labels, const char *kind, uint64_t time_ns)
{
	slot_values_add_event(&r->slot->values, &(struct slot_event){labels, kind, "", time_ns});
}

static void pack_all(struct recording *r)
{
	while (history_pack(r->history, 1, INT64_MAX) > 0)
		continue;
}

static void cpu_time_is_the_kernels_count_or_else_the_samples(void **state)
{
	auto_free(recording) r = start_host(*state);
	run(r, DB, 10);
	put(r, DB, VALUE_CPU, 300 * NSEC_PER_MSEC);
	put(r, DB, VALUE_THROTTLED, 0);
	run(r, WEB_A, 40);
	run(r, WEB_B, 20);
	recording_next(r);
	run(r, DB, 10);
	recording_next(r);
	pack_all(r);
	const char *keys = "service container containers cpu_percent samples throttled_percent";
	assert_string_equal(ask_data(*state, keys, SERVICES), "web|-|2|30|60|-\ndb|-|0|20|20|0\n");
	assert_string_equal(ask_data(*state, "container pod image cpu_percent",
				     SERVICES ", 'target': 'web', 'filter': {'by': 'container'}"),
			    "web-a/app|web-a|v1|20\nweb-b/app|web-b|v2|10\n");
	assert_string_equal(ask_data(*state, "service", SERVICES ", 'options': {'limit': '50%'}"),
			    "web\n");
	assert_string_equal(
		ask_data(*state, "service cpu_percent", SERVICES ", 'filter': {'focus': 'query'}"),
		"db|10\n");
	assert_string_equal(ask_data(*state, "slot service service_cpu_percent", TIMELINE),
			    "0|web|60\n1|db|10\n");
	assert_string_equal(ask_data(*state, "slot service cpu_percent",
				     TIMELINE ", 'filter': {'by': 'service'}"),
			    "0|web|60\n0|db|30\n1|db|10\n");
	assert_has(ask(*state, "name", "'view': 'services'"),
		   "The hot lines of web:\n  profctl lines host --service web --slots 0-1\n");
}

static void samples_without_labels_are_a_row_without_a_service(void **state)
{
	auto_free(recording) r = start_host(*state);
	run(r, NULL, 50);
	recording_next(r);
	run(r, DB, 10);
	recording_next(r);
	assert_string_equal(ask_data(*state, "service cpu_percent starts", SERVICES),
			    "-|25|-\ndb|5|0\n");
	assert_has(ask(*state, "name", "'view': 'services'"), "did not record services");
	assert_has(ask(*state, "slot", TIMELINE ", 'target': 'db'"), "Left out 50 samples");
}

static void memory_holds_until_an_exit_or_a_gap(void **state)
{
	auto_free(recording) r = start_host(*state);
	for (int n = 0; n < 10; n++) {
		if (n == 0 || n == 7)
			put(r, WEB_A, VALUE_RSS, 100);
		if (n == 2 || n == 4)
			put(r, WEB_B, VALUE_RSS, 10 * n);
		if (n == 4 || n == 6 || n == 7)
			happen(r, n == 4 ? WEB_B : WEB_A, EVENT_EXIT, 5);
		if (n == 7)
			happen(r, WEB_A, EVENT_START, 6);
		if (n == 3)
			run(r, WEB_B, 1);
		r->delay_s = n == 9 ? 60 : 0;
		recording_next(r);
	}
	for (int is_packed = 0; is_packed < 2; is_packed++, pack_all(r)) {
		assert_string_equal(ask_data(*state, "rss_bytes", TIMELINE ", 'target': 'web'"),
				    "100\n100\n120\n120\n100\n100\n0\n100\n100\n-\n");
		const char *slot_3 = "'target': 'web', 'range': {'first_slot': 3, 'last_slot': 3}";
		g_autofree char *of_timeline = g_strconcat(TIMELINE ", ", slot_3, NULL);
		g_autofree char *of_services = g_strconcat(SERVICES ", ", slot_3, NULL);
		assert_string_equal(ask_data(*state, "rss_bytes", of_timeline), "120\n");
		assert_string_equal(ask_data(*state, "rss_bytes", of_services), "120\n");
		assert_string_equal(ask_data(*state, "rss_bytes exits starts", SERVICES),
				    "100|3|1\n");
	}
}

static void an_idle_slot_has_0_only_of_what_the_range_has_measured(void **state)
{
	auto_free(recording) r = start_host(*state);
	run(r, DB, 10);
	put(r, DB, VALUE_THROTTLED, 400 * NSEC_PER_MSEC);
	recording_next(r);
	recording_next(r);
	run(r, DB, 10);
	recording_next(r);
	assert_string_equal(ask_data(*state, "throttled_percent io_pressure_percent rss_bytes",
				     TIMELINE ", 'target': 'db'"),
			    "40|-|-\n0|-|-\n-|-|-\n");
	assert_string_equal(ask_data(*state, "vitals", "'view': 'timeline'"),
			    "throttled 40%\n-\n-\n");
}

static void a_long_text_has_steps_that_keep_the_peak(void **state)
{
	auto_free(recording) r = start_host(*state);
	for (int n = 0; n < 1200; n++) {
		if (n == 700) {
			run(r, WEB_A, 50);
			run(r, WEB_B, 40);
			run(r, DB, 30);
			happen(r, DB, EVENT_OOM_KILL, 0);
		}
		recording_next(r);
	}
	struct pin incident = {{690, 710}, "oom_kill", .slot = 700, 1, .labels = DB};
	assert_int_equal(history_add_incident(r->history, "host", &incident), 1);
	pack_all(r);
	const char *keys = "cpu_percent peak_cpu_percent service";
	const char *text = ask(*state, keys, "'view': 'timeline'");
	assert_has(text, "0|0|-\n# -- OOM kill in db, incident in db --\n12|120|web\n0|0|-\n");
	assert_has(text, "# A row is 10");
	assert_string_equal(
		ask_data(*state, keys, TIMELINE ", 'target': 'web', 'options': {'step': '10m'}"),
		"0|0|web\n0.15|90|web\n");
	assert_has(ask_data(*state, "slot", TIMELINE), "\n700\n701\n");
	assert_has(ask_data(*state, "slot", "'view': 'timeline', 'options': {'step': 'slot'}"),
		   "\n700\n701\n");
}

/* The target "part" has one thread of db that the host has too, and a service of its own. */
static void a_service_that_two_targets_recorded_counts_once(void **state)
{
	for (int is_host = 0; is_host < 2; is_host++) {
		auto_free(recording) r = start_host(*state);
		r->target = is_host ? "host" : "part";
		r->is_whole = is_host;
		for (int n = 0; n < 4; n++) {
			run(r, DB, 20);
			run(r, is_host ? WEB_A : "service=other", is_host ? 50 : 10);
			recording_next(r);
		}
		pack_all(r);
	}
	assert_string_equal(ask_data(*state, "service target samples cpu_percent", SERVICES),
			    "web|host|200|50.5\ndb|host|80|20.2\nother|part|40|10\n");
	const char *rows =
		ask_data(*state, "target samples", TIMELINE ", 'options': {'step': '5m'}");
	assert_has(rows, "host|280\n");
	assert_has(rows, "part|40\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(cpu_time_is_the_kernels_count_or_else_the_samples),
		scratch_test(samples_without_labels_are_a_row_without_a_service),
		scratch_test(memory_holds_until_an_exit_or_a_gap),
		scratch_test(an_idle_slot_has_0_only_of_what_the_range_has_measured),
		scratch_test(a_long_text_has_steps_that_keep_the_peak),
		scratch_test(a_service_that_two_targets_recorded_counts_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
