#include "tests/unit/unit.h"

#include <errno.h>

#include "base/os/time_namespace.h"

static void a_negative_offset_has_positive_nanoseconds(void **state)
{
	struct clock_offsets offsets;
	assert_int_equal(time_namespace_parse("monotonic          -3 250000000\n"
					      "boottime   4000000000         7\n",
					      &offsets),
			 0);
	assert_int_equal(offsets.monotonic_ns, -2750000000);
	assert_int_equal(offsets.boottime_ns, 4000000000000000007);
}

static void offsets_that_are_not_whole_are_refused(void **state)
{
	static const char *const texts[] = {
		"",
		"monotonic 1 0\n",
		"monotonic 1\nboottime 1 0\n",
		"monotonic 1 0\nboottime 1 0",
		"monotonic x 0\nboottime 1 0\n",
	};
	struct clock_offsets offsets;
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
		assert_int_equal(time_namespace_parse(texts[i], &offsets), -EBADMSG);
}

static void assert_shift(clockid_t clock, int64_t shift_ns)
{
	uint64_t before_ns = clock_ns(clock);
	clock_set_offsets((struct clock_offsets){-5000000000000, -7000000000000});
	uint64_t shifted_ns = clock_ns(clock);
	clock_set_offsets((struct clock_offsets){0});
	assert_in_range(shifted_ns - shift_ns, before_ns, clock_ns(clock));
}

static void each_clock_loses_its_own_offset(void **state)
{
	assert_shift(CLOCK_MONOTONIC, 5000000000000);
	assert_shift(CLOCK_BOOTTIME, 7000000000000);
	assert_shift(CLOCK_REALTIME, 0);
	assert_shift(CLOCK_PROCESS_CPUTIME_ID, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_negative_offset_has_positive_nanoseconds),
		cmocka_unit_test(offsets_that_are_not_whole_are_refused),
		cmocka_unit_test(each_clock_loses_its_own_offset),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
