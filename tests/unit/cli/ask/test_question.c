#include "base/failure.h"
#include "base/text/moment_parse.h"
#include "cli/ask/question.h"
#include "cli/show/moment.h"
#include "tests/unit/cli/typed.h"
#include "tests/unit/unit.h"

/* Central Europe, whose clocks go forward on 29 March 2026. */
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"
/* 2026-03-29 10:00:00 there. */
#define NOW_NS (INT64_C(1774771200) * 1000000000)

static int ask(const char *line, json_t **ret, char **ret_error)
{
	auto_typed t = typed_parse(line);
	const struct format *format;
	assert_int_equal(t.result, 0);
	assert_int_equal(format_choose(&t.arguments, &format, ret_error), 0);
	return question_build(&t.arguments, format, NOW_NS, question_default_slots(&t.arguments),
			      ret, ret_error);
}

static void assert_asks(const char *line, const char *key, const char *expected)
{
	json_auto_t *question = NULL;
	g_autofree char *error = NULL;
	assert_int_equal(ask(line, &question, &error), 0);
	g_autofree char *text =
		json_dumps(json_object_get(question, key), JSON_COMPACT | JSON_ENCODE_ANY);
	assert_string_equal(g_strdelimit(text, "\"", '\''), expected);
}

static void slots_have_three_forms_and_a_default(void **state)
{
	assert_asks("dump --slots 10-20", "range", "{'first_slot':10,'last_slot':20}");
	assert_asks("dump --slots 00010", "range", "{'first_slot':10,'last_slot':10}");
	assert_asks("dump --slots 0-", "range", "{'first_slot':0}");
	assert_asks("dump", "range", "{'newest':60}");
	assert_asks("dump --dir x", "range", "{}");
}

static void assert_moment(const json_t *range, const char *key, const char *expected)
{
	const json_t *value = json_object_get(range, key);
	g_autofree char *text =
		value ? moment_format(json_integer_value(value), "%m-%d %H:%M:%S%:::z") : NULL;
	assert_string_equal(text ?: "", expected);
}

static void times_are_read_as_people_mean_them(void **state)
{
	static const char *const cases[][3] = {
		{"--since 03:12", "03-29 03:12:00+02", ""},
		{"--since 1:05:07", "03-29 01:05:07+01", ""},
		{"--since 10:01", "03-28 10:01:00+01", ""},
		{"--since '2026-03-01 03:12:07'", "03-01 03:12:07+01", ""},
		{"--since 2026-03-01", "03-01 00:00:00+01", ""},
		{"--since 2026-03-01T03:12:07.5Z", "03-01 04:12:07+01", ""},
		{"--since 2026-03-01t03:12:07-05:30", "03-01 09:42:07+01", ""},
		{"--since '2026-03-01 03:12 UTC'", "03-01 04:12:00+01", ""},
		{"--since '10m ago' --until now", "03-29 09:50:00+02", "03-29 10:00:00+02"},
		{"--since '1 day ago'", "03-28 09:00:00+01", ""},
		{"--since -10m --until +1h", "03-29 09:50:00+02", "03-29 11:00:00+02"},
		{"--since yesterday --until 3pm", "03-28 00:00:00+01", "03-28 15:00:00+01"},
		{"--last 5m", "03-29 09:55:00+02", ""},
		{"--last 5m --until 04:00", "03-29 03:55:00+02", "03-29 04:00:00+02"},
		{"--until 04:00", "", "03-29 04:00:00+02"},
		{"--since 09:00 --until 11:00", "03-29 09:00:00+02", "03-29 11:00:00+02"},
		{"--since 23:50 --until 00:10", "03-28 23:50:00+01", "03-29 00:10:00+01"},
		{"--since '2026-03-01 03:12' --until 03:20", "03-01 03:12:00+01",
		 "03-01 03:20:00+01"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *line = g_strconcat("dump ", cases[i][0], NULL);
		g_autofree char *error = NULL;
		json_auto_t *question = NULL;
		assert_int_equal(ask(line, &question, &error), 0);
		assert_moment(json_object_get(question, "range"), "since_ns", cases[i][1]);
		assert_moment(json_object_get(question, "range"), "until_ns", cases[i][2]);
	}
}

static void a_printed_time_reads_back(void **state)
{
	int64_t wall_ns = NOW_NS + 123456000, parsed_ns;
	g_autofree char *text = moment_rfc_3339(&(struct moment){0}, wall_ns);
	assert_string_equal(text, "2026-03-29T10:00:00.123456+02:00");
	assert_int_equal(moment_parse(text, 0, &parsed_ns, NULL), 0);
	assert_int_equal(parsed_ns, wall_ns);
}

static void filters_and_view_options_are_passed_on(void **state)
{
	assert_asks("dump", "filter", "{}");
	assert_asks("dump --thread io-* --thread 7 --pid 1,2 --pid '3 4' --focus a --ignore b "
		    "--no-kernel --by host --python-only --measure wall",
		    "filter",
		    "{'threads':['io-*','7'],'pids':[1,2,3,4],'focus':'a','ignore':'b',"
		    "'no_kernel':true,'by':'host','frames':'python_only','measure':'wall'}");
	assert_asks("callers --function a.c:f --limit 2% --source-dir x", "options",
		    "{'function':'a.c:f','limit':'2%'}");
	assert_asks("explain --socket /s", "options", "{'socket':'/s'}");
	assert_asks("dump -o a.png", "format", "'dot'");
	assert_asks("record -- true", "view", "'dump'");
	assert_asks("record -o a.profd -- true", "view", "'save'");
}

static void a_bad_value_is_wrong_usage(void **state)
{
	static const char *const cases[][2] = {
		{"dump --slots 20-10", "reversed. Did you mean --slots 10-20?"},
		{"dump --slots -5", "10-20"},
		{"dump --slots 1-2-3", "10-20"},
		{"dump --slots 99999999999999999999", "10-20"},
		{"dump --slots 1 --until now", "not both"},
		{"dump --since 03:20 --until 03:12", "reversed"},
		{"dump --since '1m ago' --until '2m ago'", "reversed"},
		{"dump --since 25:00", "--since takes a time"},
		{"dump --since 2026-02-30", "--since \"2026-02-30\": There is no such date"},
		{"dump --until 02:30", "--until \"02:30\": That time was skipped"},
		{"dump --since ago", "--since takes a time"},
		{"dump --since 1700-01-01 --until soon", "--until takes a time"},
		{"dump --last 0", "--last takes a length"},
		{"dump --pid 1,x", "process id"},
		{"dump --focus '('", "--focus"},
		{"dump --samples", "--format json"},
		{"hotpath --limit 101", "--limit"},
		{"hotpath --limit nan", "--limit"},
		{"hotpath --limit 5%%", "--limit"},
		{"diff --baseline 9-0", "Did you mean --baseline 0-9?"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		json_auto_t *question = NULL;
		g_autofree char *error = NULL;
		int r = ask(cases[i][0], &question, &error);
		assert_contains(error, cases[i][1]);
		assert_int_equal(r, -EUSAGE);
	}
}

int main(void)
{
	g_setenv("TZ", ZONE, TRUE);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slots_have_three_forms_and_a_default),
		cmocka_unit_test(times_are_read_as_people_mean_them),
		cmocka_unit_test(a_printed_time_reads_back),
		cmocka_unit_test(filters_and_view_options_are_passed_on),
		cmocka_unit_test(a_bad_value_is_wrong_usage),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
