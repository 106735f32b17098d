/* Values as people type them. */
#include "tests/unit/unit.h"

#include <errno.h>
#include <glib.h>

#include "base/clock.h"
#include "base/text/parse.h"

struct example {
	const char *text;
	int64_t expected; /* Or the error. */
};

static void check_examples(int (*parse)(const char *, uint64_t *), const struct example *e)
{
	for (; e->text; e++) {
		uint64_t value = 0;
		int r = parse(e->text, &value);
		if ((r < 0 ? r : (int64_t)value) != e->expected || (r < 0 && value))
			fail_msg("\"%s\" gave %d and %lu", e->text, r, value);
	}
}

static void durations_are_read_as_typed(void **state)
{
	const int64_t s = NSEC_PER_SEC;
	const struct example examples[] = {
		{"1s", s},
		{" 1 S ", s},
		{"2", 2 * s},
		{"0.1s", s / 10},
		{".5", s / 2},
		{"500ms", s / 2},
		{"1.5h", 5400 * s},
		{"1h30m", 5400 * s},
		{"1 hour 30 min", 5400 * s},
		{"7 days", 604800 * s},
		{"1w", 604800 * s},
		{"0", -ERANGE},
		{"0.0s", -ERANGE},
		{"-1s", -ERANGE},
		{"300y", -ERANGE},
		{"99999999999999999999999999999999999999999s", -ERANGE},
		{"", -EINVAL},
		{"s", -EINVAL},
		{"1h30", -EINVAL},
		{"1 2s", -EINVAL},
		{"1,5s", -EINVAL},
		{"1.2.3s", -EINVAL},
		{"1e3", -EINVAL},
		{"inf", -EINVAL},
		/* These are as `systemd-analyze timespan` gives them. */
		{"6M", 15778800 * s},
		{"6m", 360 * s},
		{"1 month", 2629800 * s},
		{"1y 12month", 63115200 * s},
		{"1y6M", 47336400 * s},
		{"1M 2d", 2802600 * s},
		{"48hr", 172800 * s},
		{"300ms20s 5day", 432020 * s + 3 * s / 10},
		{"5\u00b5s", 5000},
		{"5\u03bcs", 5000},
		{"5MS", s / 200},
		{"5 MIN", 300 * s},
		{"1H30M", -EINVAL},
		{"5M30s", -EINVAL},
		{"5%", -EINVAL},
		{0},
	};
	check_examples(parse_duration, examples);
}

static void sizes_are_read_as_typed(void **state)
{
	const struct example examples[] = {
		{"500M", 500 << 20},   {"500m", 500 << 20},  {"2 GiB", 2LL << 30},
		{"1.5GB", 1500000000}, {"64Ki", 65536},      {"4096", 4096},
		{"0B", -ERANGE},       {"-5M", -ERANGE},     {"9999999T", -ERANGE},
		{"1G1M", -EINVAL},     {"2.000MB", -EINVAL}, {"2.0005MB", 2000500},
		{"0x10", -EINVAL},     {"5%", -EINVAL},      {0},
	};
	check_examples(parse_size, examples);
}

static int parse_wide_frequency(const char *text, uint64_t *ret)
{
	unsigned hz = 0;
	int r = parse_frequency(text, &hz);
	*ret = hz;
	return r;
}

static void frequencies_are_whole_and_bounded(void **state)
{
	const struct example examples[] = {
		{"1", 1},
		{"99Hz", 99},
		{"99.0", 99},
		{"1.5 kHz", 1500},
		{"10000", 10000},
		{"10001", -ERANGE},
		{"0", -ERANGE},
		{"0.5", -ERANGE},
		{"-99", -ERANGE},
		{"99.5", -EINVAL},
		{"fast", -EINVAL},
		{"1.000", -EINVAL},
		{"1.000 kHz", 1000},
		{"099", 99},
		{0},
	};
	check_examples(parse_wide_frequency, examples);
}

static void booleans_have_three_spellings(void **state)
{
	const char *const words[] = {"False", "True", "no", "YES", " off", "on "};
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
		bool value = i % 2 == 0;
		assert_int_equal(parse_bool(words[i], &value), 0);
		assert_int_equal(value, i % 2);
	}
	assert_int_equal(parse_bool("maybe", &(bool){0}), -EINVAL);
}

static void what_is_printed_reads_back(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	const uint64_t scales[] = {1, 1000, 1024, 1 << 20, NSEC_PER_SEC, 3600 * NSEC_PER_SEC};
	for (int i = 0; i < 3000; i++) {
		uint64_t value =
			g_rand_int_range(rand, 1, 100000) * scales[i % G_N_ELEMENTS(scales)];
		g_autofree char *duration = format_duration(value);
		g_autofree char *size = format_size(value);
		check_examples(parse_duration, (struct example[]){{duration, (int64_t)value}, {0}});
		check_examples(parse_size, (struct example[]){{size, (int64_t)value}, {0}});
	}
	g_autofree char *week = format_duration(604800 * NSEC_PER_SEC);
	g_autofree char *limit = format_size(256 << 20);
	assert_string_equal(week, "7d");
	assert_string_equal(limit, "256MiB");
}

static void only_a_close_word_is_suggested(void **state)
{
	const char *const words[] = {"frequency", "socket", "max_age", "max_size", "fp", NULL};
	assert_string_equal(parse_nearest("frequncy", words), "frequency");
	assert_string_equal(parse_nearest("freq", words), "frequency");
	assert_string_equal(parse_nearest("socket_path", words), "socket");
	assert_string_equal(parse_nearest("Max-Size", words), "max_size");
	assert_string_equal(parse_nearest("pf", words), "fp");
	assert_null(parse_nearest("colour", words));
	assert_null(parse_nearest("", words));
	g_autofree char *long_word = g_strnfill(100000, 'f');
	assert_null(parse_nearest(long_word, words));
}

static void slots_and_shares_are_read_as_typed(void **state)
{
	uint64_t first, last;
	assert_true(parse_slots("0-20", &first, &last) == 0 && first == 0 && last == 20);
	assert_true(parse_slots("0..2", &first, &last) == 0 && first == 0 && last == 2);
	assert_true(parse_slots("7..", &first, &last) == 0 && first == 7 && last == UINT64_MAX);
	assert_true(parse_slots("7", &first, &last) == 0 && first == 7 && last == 7);
	assert_true(parse_slots("7-", &first, &last) == 0 && first == 7 && last == UINT64_MAX);
	const char *const wrong[] = {
		"", "-", "-7", "1-2-3", "1...2", "1..2-3", "9223372036854775808"};
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		assert_int_equal(parse_slots(wrong[i], &first, &last), -EINVAL);

	double percent;
	assert_true(parse_percent("0.5%", &percent) == 0 && percent == 0.5);
	assert_int_equal(parse_percent("5%%", &percent), -EINVAL);
	assert_true(parse_percent("010 %", &percent) == 0 && percent == 10);
	assert_true(parse_percent("0", &percent) == 0 && percent == 0);
	assert_int_equal(parse_percent("nan", &percent), -EINVAL);
	assert_int_equal(parse_percent("0x10%", &percent), -EINVAL);
	assert_int_equal(parse_percent("-1%", &percent), -ERANGE);
	assert_int_equal(parse_percent("101", &percent), -ERANGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_read_as_typed),
		cmocka_unit_test(sizes_are_read_as_typed),
		cmocka_unit_test(frequencies_are_whole_and_bounded),
		cmocka_unit_test(slots_and_shares_are_read_as_typed),
		cmocka_unit_test(booleans_have_three_spellings),
		cmocka_unit_test(what_is_printed_reads_back),
		cmocka_unit_test(only_a_close_word_is_suggested),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
