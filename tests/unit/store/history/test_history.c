/* Adding slots, numbering and retention. */
#include "tests/unit/store/histories.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/file.h"

static mode_t mode_of(const struct scratch *s, const char *path)
{
	struct stat st;
	assert_int_equal(fstatat(s->fd, path, &st, 0), 0);
	return st.st_mode & 0777;
}

static void a_new_root_is_private_and_has_one_writer(void **state)
{
	struct scratch *s = *state;
	umask(022);
	g_autofree char *path = g_build_filename(s->path, "lib/profd/", NULL);
	auto_free(history) h = NULL;
	struct history *second;
	assert_int_equal(history_open(path, &h), 0);
	assert_int_equal(history_open(path, &second), -EBUSY);
	add_range(h, "web", 0, 0, 0);
	save_symbols(h, 1, 1);
	assert_int_equal(mode_of(s, "lib/profd"), 0750);
	assert_int_equal(mode_of(s, "lib/profd/profile-web"), 0750);
	assert_int_equal(mode_of(s, "lib/profd/profile-web/symbols"), 0750);
	assert_int_equal(mode_of(s, "lib/profd/profile-web/slot-00000.profile"), 0640);

	assert_int_equal(add(h, "a/../..", 0, 0, 0), -EINVAL);
	assert_int_equal(history_reset(h, "web/.."), -EINVAL);
	assert_int_equal(history_open_symbols(h, "web/.."), -EINVAL);
}

static void a_restart_finds_the_same_and_clears_up_after_a_crash(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 99998, 100001, 0);
	add_range(h, "web", 100005, 100006, 0);
	add_range(h, "db", 0, 0, 0);
	save_symbols(h, 1, 1);
	uint64_t bytes = history_extent(h, "web").disk_bytes;
	assert_int_equal(bytes, 7 * history_extent(h, "db").disk_bytes);
	const char *const leftovers[] = {".tmp-1-x", "profile-web/.tmp-1-x",
					 "profile-web/symbols/.tmp-1-x"};
	for (size_t i = 0; i < G_N_ELEMENTS(leftovers); i++)
		assert_int_equal(mknodat(s->fd, leftovers[i], S_IFREG | 0600, 0), 0);
	assert_int_equal(symlinkat("profile-web", s->fd, "profile-link"), 0);

	restart(s, &h);
	assert_slots(h, "web", "99998-100001 100005-100006");
	assert_int_equal(history_extent(h, "web").next_slot, 100007);
	assert_int_equal(history_extent(h, "web").disk_bytes, bytes);
	assert_int_equal(add(h, "web", 100006, 0, 0), -EEXIST);
	for (size_t i = 0; i < G_N_ELEMENTS(leftovers); i++)
		assert_false(exists(s, leftovers[i]));
	g_auto(GStrv) targets = history_targets(h);
	assert_true(g_strv_equal((const char **)targets, (const char *[]){"db", "web", NULL}));
}

static void age_takes_every_slot_but_not_the_count(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	for (int first = 0; first < 20; first += 10) {
		history_set_limits(h, NULL, LIMITS(.max_age_ns = 100 * NSEC_PER_SEC));
		add_range(h, "web", first, first + 9, 1000);
		retain(h, 0); /* A clock that was set back removes nothing. */
		assert_slots(h, "web", first ? "10-19" : "0-9");
		retain(h, 1104 + first);
		assert_slots(h, "web", first ? "14-19" : "4-9");
		retain(h, 5000);
		restart(s, &h);
		assert_false(history_extent(h, "web").has_slots);
		assert_int_equal(history_extent(h, "web").disk_bytes, 0);
		assert_int_equal(history_extent(h, "web").next_slot, first + 10);
	}
	assert_false(exists(s, "profile-web/last-slot-00009"));
}

static void after_a_power_cut_no_number_comes_again(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	for (int number = 0; number < 6; number++)
		assert_int_equal(history_reserve(h, "web", number) | add(h, "web", number, 0, 0),
				 0);
	auto_close int fd = open_target(h, "web");
	assert_int_equal(unlinkat(fd, "slot-00005.profile", 0), 0);
	assert_int_equal(file_write_atomic(fd, "slot-00004.profile", "", 0, false), 0);
	assert_int_equal(file_write_atomic(fd, "slot-00002.profile", "", 0, false), 0);
	restart(s, &h);
	assert_slots(h, "web", "0-1 3");
	assert_int_equal(history_extent(h, "web").next_slot, 91);

	/* The skip outlasts another cut, and a run in which nothing is recorded. */
	restart(s, &h);
	assert_int_equal(history_close(h), 0);
	assert_files(s, "profile-web", "*slot-*",
		     "last-slot-00090 slot-00000.profile slot-00001.profile slot-00003.profile");
	restart(s, &h);
	history_resume(h, "web", 6);
	assert_int_equal(history_extent(h, "web").next_slot, 91);
}

static void a_targets_own_limits_touch_no_other(void **state)
{
	auto_free(history) h = open_history(*state);
	history_set_limits(h, "db", LIMITS(.max_age_ns = 10 * NSEC_PER_SEC));
	add_range(h, "old", 0, 9, 0);
	add_range(h, "web", 0, 9, 1000);
	add_range(h, "db", 0, 9, 1000);
	history_set_limits(h, "web", LIMITS(.max_bytes = history_extent(h, "web").disk_bytes / 2));
	retain(h, 1017);
	assert_slots(h, "old", "0-9");
	assert_slots(h, "web", "5-9");
	assert_slots(h, "db", "7-9");
}

static void want_of_free_space_spares_only_the_newest_slot(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 4, 0);
	history_set_limits(h, NULL, LIMITS(.min_free_bytes = 1, .min_free_share = 1e-12));
	retain(h, 10);
	assert_slots(h, "web", "0-4");
	history_set_limits(h, NULL, LIMITS(.min_free_bytes = INT64_MAX));
	retain(h, 10);
	assert_slots(h, "web", "4");
	add_range(h, "web", 5, 9, 0);
	history_set_limits(h, NULL, LIMITS(.min_free_share = 2));
	retain(h, 10);
	assert_slots(h, "web", "9");
}

static void missing_and_damaged_slots_do_not_stop_retention(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 1000);
	uint64_t slot_bytes = history_extent(h, "web").disk_bytes / 10;
	auto_close int fd = open_target(h, "web");
	assert_int_equal(unlinkat(fd, "slot-00001.profile", 0), 0);
	assert_int_equal(file_write_atomic(fd, "slot-00002.profile", "junk", 4, false), 0);
	assert_int_equal(
		utimensat(fd, "slot-00002.profile", (struct timespec[]){{1002, 0}, {1002, 0}}, 0),
		0);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 10 * NSEC_PER_SEC));
	retain(h, 1012);
	assert_slots(h, "web", "3-9");
	assert_int_equal(history_extent(h, "web").first_slot, 2);
	retain(h, 1015);
	assert_slots(h, "web", "5-9");
	assert_int_equal(history_extent(h, "web").disk_bytes, 5 * slot_bytes);
}

static void recording_goes_on_after_its_folder_is_deleted(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 4, 0);
	g_autofree char *path = g_build_filename(s->path, "profile-web", NULL);
	assert_int_equal(file_remove_tree(path), 0);
	add_range(h, "web", 5, 6, 0);
	assert_slots(h, "web", "5-6");
}

static void a_large_history_is_measured_and_trimmed_in_batches(void **state)
{
	struct scratch *s = *state;
	_Static_assert(HISTORY_BATCH == 2048, "the numbers below follow from it");
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 99, 0);
	add_range(h, "web", 110, 2247, 0);
	uint64_t bytes = history_extent(h, "web").disk_bytes;
	restart(s, &h);
	assert_int_equal(history_extent(h, "web").disk_bytes, bytes);

	history_set_limits(h, NULL, LIMITS(.max_bytes = bytes - 1));
	retain(h, 0);
	assert_slots(h, "web", "1-99 110-2247");
	history_set_limits(h, NULL, LIMITS(.max_bytes = 1));
	retain(h, 0);
	assert_slots(h, "web", "2059-2247");
	retain(h, 0);
	assert_slots(h, "web", "2247");
}

static void reset_counts_from_zero_and_keeps_the_limits(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	history_set_limits(h, "web", LIMITS(.max_bytes = 1));
	add_range(h, "web", 0, 4, 0);
	add_range(h, "db", 0, 4, 0);
	save_symbols(h, 1, 1);
	for (int i = 0; i < 2; i++)
		assert_int_equal(history_reset(h, "web"), 0);
	assert_false(exists(s, "profile-web") || exists(s, ".tmp-profile-web"));
	assert_int_equal(history_extent(h, "web").next_slot, 0);
	assert_int_equal(history_extent(h, "web").disk_bytes, 0);
	add_range(h, "web", 0, 1, 0);
	retain(h, 0);
	assert_slots(h, "web", "1");
	assert_slots(h, "db", "0-4");
}

static void symbols_go_with_the_last_slot_that_needs_them(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	for (int object = 1; object <= 3; object++)
		save_symbols(h, object, 1);
	const uint8_t objects[] = {1, 2, 3, 2};
	for (int i = 0; i < 4; i++)
		assert_int_equal(add(h, "web", i, 100 + i, objects[i]), 0);
	assert_int_equal(pin(h, "web", 2, 2), 0);

	history_set_limits(h, NULL, LIMITS(.max_age_ns = SECONDS(10)));
	retain(h, 112);
	assert_slots(h, "web", "2-3");
	assert_true(!has_symbols(s, 1) && has_symbols(s, 2) && has_symbols(s, 3));
	restart(s, &h);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = SECONDS(10)));
	retain(h, 200);
	assert_true(!has_symbols(s, 2) && has_symbols(s, 3));
	assert_int_equal(history_unpin(h, "web", (struct slot_range){0, 9}), 1);
	retain(h, 200);
	assert_false(has_symbols(s, 3));
	assert_int_equal(history_extent(h, "web").disk_bytes, 0);
}

static void a_symbol_file_that_is_wanted_meanwhile_is_spared(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	for (int object = 1; object <= 3; object++)
		save_symbols(h, object, 1);
	g_autoptr(GArray) unused = history_unused_symbols(h);
	assert_int_equal(unused->len, 3);
	history_claim_symbols(h, "web", &(struct object_id){{1}});
	assert_int_equal(add(h, "web", 0, 0, 2), 0);
	history_remove_symbols(h, unused);
	assert_true(has_symbols(s, 1) && has_symbols(s, 2) && !has_symbols(s, 3));
}

static void unused_symbols_count_as_room_that_is_made(void **state)
{
	auto_free(history) h = open_history(*state);
	save_symbols(h, 1, 1 << 20);
	assert_int_equal(add(h, "web", 0, 0, 1), 0);
	add_range(h, "web", 1, 9, 0);
	history_set_limits(h, NULL, LIMITS(.max_bytes = 1 << 19));
	retain(h, 10);
	assert_slots(h, "web", "1-9");
}

static void the_cache_of_symbol_uses_may_be_old_or_damaged(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	for (int object = 1; object <= 3; object++)
		save_symbols(h, object, 1);
	for (int i = 0; i < 300; i++)
		assert_int_equal(add(h, "web", i, i, i == 0 ? 1 : i == 299 ? 3 : 2), 0);
	pack_old(h, 10, 290);
	assert_true(exists(s, "profile-web/symbol-uses"));
	restart(s, &h);
	retain(h, 300);
	assert_true(has_symbols(s, 1) && has_symbols(s, 2) && has_symbols(s, 3));

	auto_close int fd = open_target(h, "web");
	assert_int_equal(file_write_atomic(fd, "symbol-uses", "PROFDUSE", 8, false), 0);
	restart(s, &h);
	g_autoptr(GArray) unused = history_unused_symbols(h);
	assert_int_equal(unused->len, 0);
	retain(h, 300);
	assert_true(has_symbols(s, 1) && has_symbols(s, 2) && has_symbols(s, 3));
	history_set_limits(h, NULL, LIMITS(.max_age_ns = SECONDS(1)));
	retain(h, 300);
	assert_true(!has_symbols(s, 1) && !has_symbols(s, 2) && has_symbols(s, 3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_new_root_is_private_and_has_one_writer),
		scratch_test(a_restart_finds_the_same_and_clears_up_after_a_crash),
		scratch_test(age_takes_every_slot_but_not_the_count),
		scratch_test(after_a_power_cut_no_number_comes_again),
		scratch_test(a_targets_own_limits_touch_no_other),
		scratch_test(want_of_free_space_spares_only_the_newest_slot),
		scratch_test(missing_and_damaged_slots_do_not_stop_retention),
		scratch_test(recording_goes_on_after_its_folder_is_deleted),
		scratch_test(a_large_history_is_measured_and_trimmed_in_batches),
		scratch_test(reset_counts_from_zero_and_keeps_the_limits),
		scratch_test(symbols_go_with_the_last_slot_that_needs_them),
		scratch_test(a_symbol_file_that_is_wanted_meanwhile_is_spared),
		scratch_test(unused_symbols_count_as_room_that_is_made),
		scratch_test(the_cache_of_symbol_uses_may_be_old_or_damaged),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
