/* How targets share max_size, and how far min_free goes. This program's own fstatvfs() stands in
 * for libc's. */
#include "tests/unit/store/histories.h"

#include <sys/statvfs.h>

#define MIB (UINT64_C(1) << 20)

static uint64_t free_bytes;

int fstatvfs(int fd, struct statvfs *ret)
{
	*ret = (struct statvfs){.f_frsize = 1, .f_blocks = 100 * MIB, .f_bavail = free_bytes};
	return 0;
}

static uint64_t slot_bytes_of(const struct history *h, const char *target)
{
	struct history_extent extent = history_extent(h, target);
	return extent.disk_bytes / (extent.last_slot - extent.first_slot + 1);
}

static void a_busy_target_gives_room_until_it_is_no_larger_than_the_others(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "quiet", 0, 3, 0);
	add_range(h, "db", 0, 11, 100);
	add_range(h, "web", 0, 39, 1000);
	uint64_t slot_bytes = slot_bytes_of(h, "web");
	history_set_limits(h, NULL, LIMITS(.max_bytes = 30 * slot_bytes));
	retain(h, 2000);
	assert_slots(h, "quiet", "0-3");
	assert_slots(h, "db", "0-11");
	assert_slots(h, "web", "26-39");

	free_bytes = 0;
	history_set_limits(h, NULL, LIMITS(.min_free_bytes = 12 * slot_bytes));
	retain(h, 2000);
	assert_slots(h, "quiet", "0-3");
	assert_slots(h, "db", "5-11");
	assert_slots(h, "web", "33-39");
}

static void the_names_of_a_large_program_do_not_cost_it_its_slots(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "db", 0, 29, 1000);
	add_range(h, "web", 0, 9, 0);
	save_symbols(h, 0, MIB);
	uint64_t bytes = history_extent(h, "web").disk_bytes + 20 * slot_bytes_of(h, "db");
	history_set_limits(h, NULL, LIMITS(.max_bytes = bytes));
	retain(h, 2000);
	assert_slots(h, "web", "0-9");
	assert_slots(h, "db", "10-29");
}

static void the_names_of_ever_new_programs_count_towards_a_share(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "db", 0, 29, 0);
	for (int i = 0; i < 10; i++) {
		save_symbols(h, i, MIB);
		assert_int_equal(add(h, "web", i, 1000 + i, i), 0);
	}
	history_set_limits(h, NULL, LIMITS(.max_bytes = 5 * MIB));
	retain(h, 2000);
	assert_slots(h, "db", "0-29");
	assert_slots(h, "web", "6-9");
}

static void under_the_floor_nothing_goes_and_at_it_new_slots_replace_old(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 4, 0);
	struct history_limits limits = {.min_free_share = 0.05,
					.min_bytes = 8 * slot_bytes_of(h, "web")};
	history_set_limits(h, NULL, &limits);
	free_bytes = MIB;
	retain(h, 10);
	assert_slots(h, "web", "0-4");
	struct history_room room = history_room(h);
	assert_true(history_room_is_short(&room) && room.n_slots_removed == 0);
	assert_true(room.free_bytes == MIB && room.wanted_bytes == 5 * MIB);

	for (int number = 5; number < 12; number++) {
		add_range(h, "web", number, number, 0);
		retain(h, number);
	}
	assert_slots(h, "web", "4-11");
	assert_int_equal(history_room(h).n_slots_removed, 4);
	free_bytes = 5 * MIB;
	retain(h, 12);
	room = history_room(h);
	assert_false(history_room_is_short(&room));

	/* The floor holds against a target's own min_free too, and not against max_size. */
	history_set_limits(h, "web", LIMITS(.min_free_share = 0.5));
	retain(h, 12);
	assert_slots(h, "web", "4-11");
	assert_int_equal(history_room(h).wanted_bytes, 50 * MIB);
	limits.max_bytes = limits.min_bytes / 2;
	history_set_limits(h, NULL, &limits);
	retain(h, 12);
	assert_slots(h, "web", "8-11");
}

static void the_floor_counts_the_names_that_would_go_and_no_pins(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 9, 0);
	uint64_t slot_bytes = slot_bytes_of(h, "web");
	assert_int_equal(pin(h, "web", 0, 4), 0);
	save_symbols(h, 1, MIB);
	assert_int_equal(add(h, "web", 10, 10, 1), 0);
	add_range(h, "web", 11, 14, 0);
	assert_int_equal(pin(h, "web", 12, 13), 0);
	history_set_limits(h, NULL, LIMITS(.min_free_share = 0.5, .min_bytes = 3 * slot_bytes));
	free_bytes = 0;
	retain(h, 20);
	assert_slots(h, "web", "0-4 10-14");
}

static void no_slot_pays_for_a_symbol_file_that_is_about_to_go(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 9, 0);
	save_symbols(h, 1, MIB);
	history_set_limits(h, NULL, LIMITS(.min_free_bytes = 2 * MIB));
	free_bytes = MIB;
	retain(h, 20);
	assert_slots(h, "web", "0-9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_busy_target_gives_room_until_it_is_no_larger_than_the_others),
		scratch_test(the_names_of_a_large_program_do_not_cost_it_its_slots),
		scratch_test(the_names_of_ever_new_programs_count_towards_a_share),
		scratch_test(under_the_floor_nothing_goes_and_at_it_new_slots_replace_old),
		scratch_test(the_floor_counts_the_names_that_would_go_and_no_pins),
		scratch_test(no_slot_pays_for_a_symbol_file_that_is_about_to_go),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
