/* Ranges of time over slots that were recorded by a clock that was set. */
#include "tests/unit/query/asking.h"

#include "base/clock.h"

#define SECONDS(n) ((int64_t)(n) * (int64_t)NSEC_PER_SEC)

/* Slot N is recorded in second N, by a clock that is errors_s[N] ahead. */
static void record(const struct scratch *s, const int64_t errors_s[], int n_slots)
{
	auto_free(recording) r = recording_new(s, "a");
	for (int n = 0; n < n_slots; n++) {
		int64_t offset_ns = SECONDS(RECORDING_START_S + errors_s[n]);
		struct clock_reading now = {"boot", SECONDS(n), offset_ns};
		assert_int_equal(history_set_time(r->history, &now), 0);
		auto_free(slot) slot = slot_new();
		slot->clock_offset_ns = offset_ns;
		slot->summary = (struct slot_summary){n, SECONDS(n) + offset_ns, NSEC_PER_SEC};
		assert_int_equal(history_add_slot(r->history, &(struct pack_label){"web", "a"},
						  r->tables, slot),
				 0);
	}
	struct pin incident = {{3, 3}, "cpu", SECONDS(RECORDING_START_S + 3 + errors_s[3]), 3, 1};
	assert_int_equal(history_add_incident(r->history, "web", &incident), 1);
}

static const char *slots_of_second(const struct scratch *s, int second)
{
	g_autofree char *question = g_strdup_printf(
		"'view': 'timeline', 'range': {'since_ns': %d000000000, 'until_ns': %d000000000}",
		RECORDING_START_S + second, RECORDING_START_S + second + 1);
	return ask_data(s, "slot", question);
}

static void each_second_has_its_slot_whatever_the_clock_said(void **state)
{
	const int64_t errors_s[] = {7200, 0, 0, 31536000, 31536000, 0, -3600, -3600, 0, 0};
	record(*state, errors_s, G_N_ELEMENTS(errors_s));
	for (int n = 0; n < (int)G_N_ELEMENTS(errors_s); n++) {
		g_autofree char *expected = g_strdup_printf("%d\n", n);
		assert_string_equal(slots_of_second(*state, n), expected);
	}
	assert_has(ask(*state, "slot", "'view': 'timeline'"),
		   "warning: The clock was off by 365 d 0 h for slots 0, 3-4, 6-7 of web.");
	/* A cell has six digits. By its false date, this one would be 1.83154e+18. */
	assert_string_equal(ask_data(*state, "time", "'view': 'incidents'"), "1.8e+18\n");
}

static void a_second_that_a_small_step_repeats_has_both_slots(void **state)
{
	const int64_t errors_s[] = {0, 0, 0, 0, -2, -2, -2, -2};
	record(*state, errors_s, G_N_ELEMENTS(errors_s));
	assert_string_equal(slots_of_second(*state, 2), "2\n4\n");
	assert_string_equal(slots_of_second(*state, 3), "3\n5\n");
	assert_lacks(ask(*state, "slot", "'view': 'timeline'"), "The clock was off");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(each_second_has_its_slot_whatever_the_clock_said),
		scratch_test(a_second_that_a_small_step_repeats_has_both_slots),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
