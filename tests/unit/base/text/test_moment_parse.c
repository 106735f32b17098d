#include <errno.h>
#include <glib.h>

#include "base/text/moment_parse.h"
#include "tests/unit/unit.h"

/* In Berlin it is Monday, 2026-10-26 10:00:00 CET. The day before, 02:00 to 03:00 came twice. */
#define NOW "2026-10-26T09:00:00Z"

static int64_t ns_of(const char *iso)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(iso, NULL);
	return (g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time)) *
	       1000;
}

static void assert_reads(const char *text, const char *now, const char *expected)
{
	g_autofree char *cause = NULL;
	int64_t ns = 0;
	int r = moment_parse(text, ns_of(now), &ns, &cause);
	if (r < 0 || ns != ns_of(expected))
		fail_msg("\"%s\" gives %d, %" G_GINT64_FORMAT " and \"%s\", not %s", text, r, ns,
			 cause ?: "", expected);
}

static void what_programs_print_is_read(void **state)
{
	static const char *const whole_seconds[] = {
		"Oct 05 15:04:05",
		"Oct  5 15:04:05",
		"2026-10-05T15:04:05+0200",
		"2026-10-05T15:04:05+02:00",
		"Mon 2026-10-05 15:04:05 CEST",
		"Mon 2026-10-05 10:04:05 -03",
		"since Mon 2026-10-05 13:04:05 UTC; 2 weeks 6 days ago",
		"Mon Oct  5 15:04:05 CEST 2026",
		"Mon Oct  5 18:49:05 +0545 2026",
		"Mon Oct  5 03:04:05 PM CEST 2026",
		"Mon 05 Oct 2026 03:04:05 PM CEST",
		"Mon  5 Oct 13:04:05 GMT 2026",
		"Mon, 05 Oct 2026 06:04:05 -0700",
		"Mon Oct 5 15:04:05 2026 +0200",
		"[Mon Oct  5 15:04:05 2026]",
		"[05/Oct/2026:13:04:05 +0000]",
		"05-Oct-2026 15:04:05",
		"2026/10/05 15:04:05",
		"2026-Oct-05 15:04:05",
		"05.10.2026 15:04:05",
		"Mon 10/05/2026 15:04:05",
		"Oct 05, 2026 3:04:05\u202fPM",
		"October 5th, 2026 at 3:04:05 p.m.",
		"Mon Oct 05 2026 09:04:05 GMT-0400 (Eastern Daylight Time)",
		"2026-10-05T22:04:05+09:00[Asia/Tokyo]",
		"2026-10-05 09:04:05 -0400 EDT m=+0.001",
		"2026-10-05 13:04:05 +0000 UTC",
		"2026-10-05 10:04:05 -0300 -03",
		"2026-10-05 09:04:05 America/New_York",
		"2026-10-05 18:04:05 Etc/GMT-5",
		"20261005T130405Z",
		"26-10-05 15:04:05",
		"monday 2026-10-05 15:04:05 cest",
		"@1791205445",
		"1791205445",
	};
	static const char *const fractions[] = {
		"Oct 05 15:04:05.125000",
		"2026-10-05 15:04:05,125",
		"2026-10-05T15:04:05,125000000+02:00",
		"\"2026-10-05T13:04:05.1250000009Z\"",
		"05 Oct 2026 15:04:05.125",
		"I1005 15:04:05.125000",
		"E20261005 15:04:05.125000",
		"1791205445.125000",
		"1791205445125",
		"@1791205445125000",
		"1791205445125000000",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(whole_seconds); i++)
		assert_reads(whole_seconds[i], NOW, "2026-10-05T13:04:05Z");
	for (size_t i = 0; i < G_N_ELEMENTS(fractions); i++)
		assert_reads(fractions[i], NOW, "2026-10-05T13:04:05.125Z");
}

static void what_is_left_out_comes_from_the_present(void **state)
{
	static const char *const cases[][2] = {
		{"today", "2026-10-26T00:00:00+01"},
		{"yesterday", "2026-10-25T00:00:00+02"},
		{"tomorrow", "2026-10-27T00:00:00+01"},
		{"today UTC", "2026-10-26T00:00:00Z"},
		{"tomorrow Pacific/Auckland", "2026-10-27T00:00:00+13"},
		{"yesterday 3pm", "2026-10-25T15:00:00+01"},
		{"12am", "2026-10-26T00:00:00+01"},
		{"12:30 PM", "2026-10-25T12:30:00+01"},
		{"09:30 UTC", "2026-10-25T09:30:00Z"},
		{"Fri 18:00", "2026-10-23T18:00:00+02"},
		{"Mon 11:00", "2026-10-19T11:00:00+02"},
		{"Dec 31 23:59:60", "2025-12-31T23:59:59+01"},
		{"Feb 29", "2024-02-29T00:00:00+01"},
		{"10/25/2026", "2026-10-25T00:00:00+02"},
		{"25/10/2026", "2026-10-25T00:00:00+02"},
		{"10/25/26", "2026-10-25T00:00:00+02"},
		{"03/03/2026", "2026-03-03T00:00:00+01"},
		{"02:30 CEST", "2026-10-25T02:30:00+02"},
		{"Oct 25 02:30 CET", "2026-10-25T02:30:00+01"},
		{"-5m", "2026-10-26T08:55:00Z"},
		{"+3h30min", "2026-10-26T12:30:00Z"},
		{"1h 5min AGO", "2026-10-26T07:55:00Z"},
		{"11min left", "2026-10-26T09:11:00Z"},
		{"@0", "1970-01-01T00:00:00Z"},
		{"2026-09-06 America/Santiago", "2026-09-06T01:00:00-03"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_reads(cases[i][0],
			     strstr(cases[i][0], "02:30") ? "2026-10-25T09:00:00Z" : NOW,
			     cases[i][1]);
	assert_reads("Dec 31 23:50", "2027-01-01T00:10:00+01", "2026-12-31T23:50:00+01");
	/* The hour that will come twice today came once yesterday. */
	assert_reads("02:30", "2026-10-25T01:00:00+02", "2026-10-24T02:30:00+02");
}

static void the_end_of_a_range_may_be_some_days_ahead(void **state)
{
	int64_t ns;
	assert_int_equal(moment_parse_end("Nov 1", ns_of(NOW), ns_of(NOW), &ns, NULL), 0);
	assert_int_equal(ns, ns_of("2026-11-01T00:00:00+01"));
}

static void a_time_that_is_not_one_moment_is_told_why(void **state)
{
	static const char *const cases[][2] = {
		{"2026-10-05 15:04 IST", "abbreviation IST is ambiguous"},
		{"2026-07-01 12:00 CET", "(CEST at that time)"},
		{"yesterday 02:30",
		 "twice on 2026-10-25, when summer time ended. Add +02:00 for the "
		 "first, or +01:00"},
		{"2026-11-01 01:30 America/New_York", "Add -04:00 for the first, or -05:00"},
		{"2026-04-05 01:45 Australia/Lord_Howe", "Add +11:00 for the first, or +10:30"},
		{"2026-03-29 02:30", "skipped on 2026-03-29"},
		{"03/04/2026 10:00", "day and month is ambiguous. Write 2026-03-04 or 2026-04-03."},
		{"03-04-2026", "Write 2026-03-04 or 2026-04-03."},
		{"25/10/24", "Write 2024-10-25 or 2025-10-24."},
		{"Tue 2026-10-05", "is a Monday, not a Tuesday"},
		{"2026-02-30", "no such date"},
		{"13/13/2026", "no such date"},
		{"9999-01-01", "no such date"},
		{"12:00 Europe/Atlantis", "no time zone Europe/Atlantis"},
		{"10:00-11:00", "a range, or a time with an offset"},
		{"[  123.456789]", "counts from a boot"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *cause = NULL;
		assert_int_equal(moment_parse(cases[i][0], ns_of(NOW), &(int64_t){0}, &cause),
				 -ERANGE);
		assert_non_null(strstr(cause, cases[i][1]));
	}
}

static void no_part_of_the_text_is_passed_over(void **state)
{
	static const char *const texts[] = {
		"",
		"5",
		"2026",
		"UTC",
		"5m",
		"--5m",
		"@",
		"+999y",
		"25:00",
		"12:60",
		"13pm",
		"3.30pm",
		"12:345",
		"10:00 11:00",
		"10:00-11:00 today x",
		"10:00 2026",
		"Oct 2026",
		"Oct 5 26",
		"2026-10-05-13",
		"2026-10-05 2025",
		"2026-10-05 yesterday",
		"10:00 +25:00",
		"10:00 ../../etc/passwd",
		"179120544512",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autofree char *cause = NULL;
		if (moment_parse(texts[i], ns_of(NOW), &(int64_t){0}, &cause) != -EINVAL)
			fail_msg("\"%s\" is taken for a time. %s", texts[i], cause ?: "");
	}
}

int main(void)
{
	g_setenv("TZ", "Europe/Berlin", TRUE);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_programs_print_is_read),
		cmocka_unit_test(what_is_left_out_comes_from_the_present),
		cmocka_unit_test(the_end_of_a_range_may_be_some_days_ahead),
		cmocka_unit_test(a_time_that_is_not_one_moment_is_told_why),
		cmocka_unit_test(no_part_of_the_text_is_passed_over),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
