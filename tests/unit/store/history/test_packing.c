/* Which slots share a pack, and what readers and retention make of packs. */
#include "tests/unit/store/histories.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/os/file.h"

static void assert_packs(const struct scratch *s, const char *expected)
{
	assert_files(s, "profile-web", "pack-*", expected);
}

static void by_default_a_pack_is_five_minutes(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	for (int number = 0; number < 1250; number++) {
		add_range(h, "web", number, number, 1000);
		pack_old(h, 600, 1000 + number);
	}
	assert_packs(s, "pack-00000-00299.profile pack-00300-00599.profile");
	assert_false(exists(s, "profile-web/slot-00599.profile"));
	assert_true(exists(s, "profile-web/slot-00600.profile"));
	assert_slots(h, "web", "0-1249");

	pack_old(h, 0, 9000);
	assert_packs(s, "pack-00000-00299.profile pack-00300-00599.profile");
	uint64_t bytes = history_extent(h, "web").disk_bytes;
	restart(s, &h);
	assert_int_equal(history_extent(h, "web").disk_bytes, bytes);
	assert_int_equal(history_extent(h, "web").next_slot, 1250);
}

static void short_packs_are_merged(void **state)
{
	auto_free(history) h = open_history(*state);
	for (int number = 0; number < 102; number++) {
		add_range(h, "web", number, number, 0);
		pack_old(h, 1, number);
	}
	assert_packs(*state, "pack-00000-00063.profile pack-00064-00095.profile "
			     "pack-00096-00099.profile");
	assert_slots(h, "web", "0-101");
}

static void a_gap_a_new_host_name_and_a_clock_step_each_end_a_pack(void **state)
{
	auto_free(history) h = open_history(*state);
	for (int number = 0; number < 3; number++)
		assert_int_equal(add_by_clock(h, "web", number, 9000 + number, 8000), 0);
	add_range(h, "web", 3, 5, 1000); /* The clock was set back, and stays behind the first. */
	add_range(h, "web", 7, 9, 1000);
	for (int number = 10; number < 13; number++)
		assert_int_equal(add_on_host(h, &(struct pack_label){"web", "new"}, number,
					     1000 + number, 0),
				 0);
	pack_old(h, 10, 2000);
	assert_packs(*state, "pack-00000-00002.profile pack-00003-00005.profile "
			     "pack-00007-00009.profile pack-00010-00012.profile");
	assert_slots(h, "web", "0-5 7-12");
}

static void damaged_and_newer_slots_are_left_as_they_are(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 0);
	auto_close int fd = open_target(h, "web");
	g_autofree char *bytes = NULL;
	size_t size;
	assert_int_equal(file_read(fd, "slot-00003.profile", 4096, &bytes, &size), 0);
	bytes[size - 1] ^= 1;
	assert_int_equal(file_write_atomic(fd, "slot-00003.profile", bytes, size, false), 0);
	assert_int_equal(file_write_atomic(fd, "slot-00006.profile", "PROFDPAK\2\0\0\0", 12, false),
			 0);

	pack_old(h, 1, (int64_t)time(NULL) + 10);
	assert_files(s, "profile-web", "*.profile",
		     "pack-00000-00002.profile pack-00004-00005.profile pack-00007-00009.profile "
		     "slot-00003.profile slot-00006.profile");
	assert_slots(h, "web", "0-2 4-5 7-9");
}

static void a_reader_follows_slots_that_move_after_its_listing(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 19, 0);
	pack_old(h, 14, 22);
	assert_packs(*state, "pack-00000-00007.profile");
	auto_close int fd = open_target(h, "web");
	auto_free(catalog) c = NULL;
	assert_int_equal(catalog_open(fd, &c), 0);

	pack_old(h, 1, 100);
	assert_packs(*state, "pack-00000-00019.profile");
	g_autoptr(GArray) all = ranges_new();
	assert_int_equal(read_slots(c, all), 0);
	assert_int_equal(ranges_skip(all, 0), 20);

	auto_free(catalog) second = NULL;
	assert_int_equal(catalog_open(fd, &second), 0);
	assert_int_equal(pin(h, "web", 3, 4) | pin(h, "web", 9, 9), 0);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1));
	retain(h, 100);
	g_autoptr(GArray) left = ranges_new();
	assert_int_equal(read_slots(second, left), 0);
	assert_int_equal(left->len, 2);
	assert_memory_equal(left->data, ((uint64_t[]){3, 4, 9, 9}), 4 * sizeof(uint64_t));
}

static void packs_that_overlap_give_each_slot_once(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 0);
	add_range(h, "copy", 5, 14, 0);
	pack_old(h, 1, 100);
	assert_int_equal(renameat(s->fd, "profile-copy/pack-00005-00014.profile", s->fd,
				  "profile-web/pack-00005-00014.profile"),
			 0);
	restart(s, &h);
	assert_slots(h, "web", "0-14");
	history_set_limits(h, NULL, LIMITS(.max_age_ns = SECONDS(90)));
	retain(h, 100);
	assert_slots(h, "web", "5-14");
}

static void slots_are_not_removed_for_a_pack_that_is_damaged(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 2, 0);
	auto_close int fd = open_target(h, "web");
	assert_int_equal(file_write_atomic(fd, "pack-00000-00001.profile", "", 0, false), 0);
	restart(s, &h);
	assert_true(exists(s, "profile-web/slot-00000.profile"));
}

static void packs_are_small_beside_max_age_and_the_count_outlives_them(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = SECONDS(80)));
	add_range(h, "web", 0, 29, 0);
	pack_old(h, 1, 40);
	assert_packs(s, "pack-00000-00009.profile pack-00010-00019.profile "
			"pack-00020-00029.profile");
	retain(h, 99);
	assert_slots(h, "web", "10-29");
	assert_int_equal(pin(h, "web", 12, 13), 0);
	retain(h, 200);
	restart(s, &h);
	assert_slots(h, "web", "12-13");
	assert_int_equal(history_extent(h, "web").next_slot, 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(by_default_a_pack_is_five_minutes),
		scratch_test(short_packs_are_merged),
		scratch_test(a_gap_a_new_host_name_and_a_clock_step_each_end_a_pack),
		scratch_test(damaged_and_newer_slots_are_left_as_they_are),
		scratch_test(a_reader_follows_slots_that_move_after_its_listing),
		scratch_test(packs_that_overlap_give_each_slot_once),
		scratch_test(slots_are_not_removed_for_a_pack_that_is_damaged),
		scratch_test(packs_are_small_beside_max_age_and_the_count_outlives_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
