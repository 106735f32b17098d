#include "tests/unit/unit.h"

#include "base/clock.h"
#include "service/slot/slot_clock.h"

#define S NSEC_PER_SEC
#define MS NSEC_PER_MSEC

static struct slot_clock clock_at(uint64_t duration_ns, uint64_t now_ns, uint64_t wall_ns)
{
	struct slot_clock c = {.duration_ns = duration_ns};
	slot_clock_sync(&c, now_ns, (int64_t)wall_ns);
	return c;
}

static void boundaries_fall_on_whole_wall_seconds(void **state)
{
	struct slot_clock c = clock_at(S, 5 * S, 9000 * S + 300 * MS);
	uint64_t next_ns = slot_clock_next(&c, 5 * S);
	assert_int_equal(next_ns, 5 * S + 700 * MS);
	assert_int_equal(slot_clock_label(&c, next_ns), 9001 * S);
	assert_int_equal(slot_clock_previous(&c, next_ns), next_ns);
	assert_int_equal(slot_clock_previous(&c, next_ns + 3 * S + 1), next_ns + 3 * S);
	assert_int_equal(slot_clock_next(&c, next_ns), next_ns + S);
}

static void the_error_of_a_reading_moves_no_label(void **state)
{
	struct slot_clock c = clock_at(S, 5 * S, 9000 * S);
	slot_clock_sync(&c, 6 * S + 900, 9001 * S);
	assert_int_equal(slot_clock_label(&c, 6 * S), 9001 * S);
}

static void a_clock_step_changes_labels_and_no_slot_is_longer(void **state)
{
	struct slot_clock c = clock_at(S, 5 * S, 9000 * S);
	slot_clock_sync(&c, 6 * S, 100 * S + 250 * MS);
	assert_int_equal(slot_clock_label(&c, 6 * S), 100 * S + 250 * MS);
	assert_int_equal(slot_clock_next(&c, 6 * S), 6 * S + 750 * MS);
}

static void no_boundary_lies_before_the_boot(void **state)
{
	struct slot_clock c = clock_at(3600 * S, 5 * S, 9000 * S);
	assert_int_equal(slot_clock_previous(&c, 5 * S), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(boundaries_fall_on_whole_wall_seconds),
		cmocka_unit_test(the_error_of_a_reading_moves_no_label),
		cmocka_unit_test(a_clock_step_changes_labels_and_no_slot_is_longer),
		cmocka_unit_test(no_boundary_lies_before_the_boot),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
