/* Pins, incidents and their budget. */
#include "tests/unit/store/histories.h"

#include "base/os/file.h"

static void assert_pins(const struct scratch *s, const char *expected)
{
	assert_files(s, "profile-web", "pin-*", expected);
}

static int add_incident(struct history *h, const char *target, uint64_t slot, char *cause)
{
	struct pin incident = {{slot - 2, slot + 2}, cause, SECONDS(slot), slot, 1, "It fell."};
	return history_add_incident(h, target, &incident);
}

static void a_pin_outlasts_age_size_and_free_space(void **state)
{
	struct scratch *s = *state;
	const struct history_limits limits[] = {
		{.max_age_ns = SECONDS(71)}, {.max_bytes = 1}, {.min_free_bytes = INT64_MAX}};
	auto_free(history) h = open_history(s);
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(limits); i++) {
		assert_int_equal(history_reset(h, "web"), 0);
		add_range(h, "web", 0, 28, 0);
		pack_old(h, i % 2, 100);
		add_range(h, "web", 29, 29, 0);
		assert_int_equal(pin(h, "web", 5, 7) | pin(h, "web", 7, 9) | pin(h, "web", 20, 20),
				 0);
		restart(s, &h);
		history_set_limits(h, NULL, &limits[i / 2]);
		retain(h, 100);
		assert_slots(h, "web", "5-9 20 29");

		assert_int_equal(history_unpin(h, "web", (struct slot_range){6, 7}), 2);
		assert_pins(s,
			    "pin-00005-00005.manual pin-00008-00009.manual pin-00020-00020.manual");
		retain(h, 100);
		assert_slots(h, "web", "5 8-9 20 29");
		history_set_limits(h, NULL, LIMITS(0));
	}
}

static void a_pin_is_narrowed_to_what_is_there_and_refused_past_the_budget(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 10, 19, 0);
	add_range(h, "web", 30, 39, 0);
	add_range(h, "db", 0, 9, 0);
	assert_int_equal(pin(h, "web", 20, 29), -ENOENT);
	assert_int_equal(pin(h, "web", 40, INT64_MAX), -ENOENT);
	assert_int_equal(pin(h, "other", 0, 9), -ENOENT);

	history_set_limits(h, NULL,
			   LIMITS(.max_pinned_bytes = history_extent(h, "web").disk_bytes));
	assert_int_equal(pin(h, "db", 0, 9) | pin(h, "web", 0, 25) | pin(h, "web", 0, 25), 0);
	assert_int_equal(pin(h, "web", 15, 30), -EOVERFLOW);
	assert_pins(s, "pin-00010-00019.manual");
	assert_int_equal(history_unpin(h, "db", (struct slot_range){0, INT64_MAX}), 1);
	save_symbols(h, 0, 1);
	assert_int_equal(pin(h, "web", 30, 39), -EOVERFLOW);
	assert_int_equal(pin(h, "web", 30, 38), 0);
}

static void what_is_pinned_does_not_crowd_out_the_rest(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 19, 0);
	history_set_limits(h, NULL, LIMITS(.max_bytes = history_extent(h, "web").disk_bytes / 4));
	assert_int_equal(pin(h, "web", 0, 9), 0);
	retain(h, 20);
	assert_slots(h, "web", "0-9 15-19");
}

static void an_incident_keeps_slots_to_come_and_counts_repeats(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 5, 0);
	assert_int_equal(add_incident(h, "web", 5, "signal"), 1);
	add_range(h, "web", 6, 20, 0);
	assert_int_equal(add_incident(h, "web", 7, "signal"), 0);
	assert_int_equal(add_incident(h, "web", 7, "oom_kill"), 1);
	assert_int_equal(add_incident(h, "web", 15, "signal"), 1);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1));
	retain(h, 100);
	assert_slots(h, "web", "3-9 13-17");

	auto_close int fd = open_target(h, "web");
	g_autoptr(GPtrArray) pins = pins_new();
	assert_int_equal(pins_read(pins, fd), 0);
	assert_int_equal(pins->len, 3);
	const struct pin *first = pins->pdata[0];
	assert_true(first->time_ns == SECONDS(5) && first->slot == 5 && first->n_events == 2);
	assert_string_equal(first->detail, "It fell.");
}

static void the_oldest_incidents_of_all_targets_make_room_and_manual_pins_stay(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 39, 0);
	add_range(h, "db", 0, 39, 0);
	uint64_t slot_bytes = history_extent(h, "web").disk_bytes / 40;
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1, .max_pinned_bytes = 12 * slot_bytes));
	assert_int_equal(pin(h, "web", 0, 1), 0);
	for (int slot = 5; slot < 40; slot += 10)
		assert_int_equal(
			add_incident(h, slot == 15 || slot == 25 ? "db" : "web", slot, "cpu"), 1);
	retain(h, 100);
	assert_slots(h, "web", "0-1 33-37");
	assert_slots(h, "db", "23-27");
}

static void a_crash_loop_costs_no_other_target_its_incident(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 39, 0);
	add_range(h, "db", 0, 9, 0);
	uint64_t slot_bytes = history_extent(h, "web").disk_bytes / 40;
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1, .max_pinned_bytes = 15 * slot_bytes));
	assert_int_equal(add_incident(h, "db", 2, "signal"), 1);
	for (int slot = 5; slot < 40; slot += 10)
		assert_int_equal(add_incident(h, "web", slot, "signal"), 1);
	retain(h, 100);
	assert_slots(h, "db", "0-4");
	assert_slots(h, "web", "23-27 33-37");
}

static int add_crash(struct history *h, uint64_t slot, char *labels)
{
	struct pin incident = {{slot - 2, slot + 2}, "signal", SECONDS(slot), slot, 1, "", labels};
	return history_add_incident(h, "web", &incident);
}

static GPtrArray *stored_pins(const struct history *h)
{
	auto_close int fd = open_target(h, "web");
	GPtrArray *pins = pins_new();
	assert_int_equal(pins_read(pins, fd), 0);
	return pins;
}

static void incidents_of_two_services_in_one_slot_stay_two(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 0);
	assert_int_equal(add_crash(h, 5, "pod=a-1&service=a"), 1);
	assert_int_equal(add_crash(h, 5, "service=b"), 1);
	restart(s, &h);
	assert_int_equal(add_crash(h, 6, "service=b") | add_crash(h, 7, "service=b"), 0);
	assert_int_equal(add_crash(h, 6, "pod=a-2&service=a"), 0);
	assert_pins(s, "pin-00003-00007.signal pin-00003-00007.signal.1");
	assert_int_equal(history_unpin(h, "web", (struct slot_range){7, 7}), 2);

	g_autoptr(GPtrArray) pins = stored_pins(h);
	assert_int_equal(pins->len, 2);
	const struct pin *a = pins->pdata[0], *b = pins->pdata[1];
	assert_true(g_str_equal(a->service, "a") && a->n_events == 2 && a->slots.last == 6);
	assert_true(g_str_equal(b->service, "b") && b->n_events == 3 && b->slots.last == 6);
}

static void a_crash_loop_keeps_its_first_and_latest_pins_and_a_count(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 0);
	for (int slot = 100; slot <= 2000; slot += 100) {
		assert_int_equal(add_crash(h, slot, "service=loop"), 1);
		assert_int_equal(add_crash(h, slot + 1, "service=loop"), 0);
		if (slot == 1000)
			restart(s, &h);
	}
	assert_int_equal(add_crash(h, 3000, "service=loop"), 1);
	assert_pins(s, "pin-00098-00102.signal pin-01798-01802.signal pin-01898-01902.signal "
		       "pin-01998-02002.signal pin-02998-03002.signal");
	g_autoptr(GPtrArray) pins = stored_pins(h);
	const struct pin *first = pins->pdata[0];
	assert_int_equal(first->n_events, 40 - 3 * 2);
	assert_true(first->time_ns == SECONDS(100) && first->last_time_ns == SECONDS(1701));
}

static void room_is_taken_from_the_service_that_has_the_most(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 49, 0);
	uint64_t slot_bytes = history_extent(h, "web").disk_bytes / 50;
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1, .max_pinned_bytes = 15 * slot_bytes));
	add_crash(h, 2, "service=db");
	add_crash(h, 10, "service=job@a");
	add_crash(h, 20, "service=job@b");
	add_crash(h, 30, "image=ci&service=eager_bell");
	add_crash(h, 40, "image=ci&service=sad_wu");
	retain(h, 100);
	assert_slots(h, "web", "0-4 18-22 38-42");
}

static void services_with_random_ids_push_out_only_each_other(void **state)
{
	auto_free(history) h = open_history(*state);
	add_range(h, "web", 0, 49, 0);
	uint64_t slot_bytes = history_extent(h, "web").disk_bytes / 50;
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1, .max_pinned_bytes = 15 * slot_bytes));
	add_crash(h, 2, "service=db");
	add_crash(h, 10, "container=3fa9c01be2d4&service=3fa9c01be2d4");
	add_crash(h, 20, "container=b07e11d95c2a&service=b07e11d95c2a");
	add_crash(h, 30, "service=run-r5be1c0de99af4d21");
	add_crash(h, 40, "service=run-rf00d7a3c41e85b66");
	retain(h, 100);
	assert_slots(h, "web", "0-4 18-22 38-42");
}

static void a_target_has_a_bounded_number_of_pins(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, HISTORY_MAX_PINS, 0);
	assert_int_equal(add_incident(h, "web", 5, "cpu"), 1);
	auto_close int fd = open_target(h, "web");
	for (int slot = 1; slot < HISTORY_MAX_PINS; slot++) {
		g_autofree char *name = g_strdup_printf("pin-%05d-%05d.manual", slot, slot);
		assert_int_equal(file_write_atomic(fd, name, "", 0, false), 0);
	}
	restart(s, &h);
	assert_int_equal(pin(h, "web", 0, 0), 0);
	assert_files(s, "profile-web", "*.cpu", "");
	assert_int_equal(pin(h, "web", 0, 1), -E2BIG);
	assert_int_equal(add_incident(h, "web", 9, "cpu"), -E2BIG);
}

static void a_pin_holds_whatever_is_in_its_file(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 0);
	assert_int_equal(add_incident(h, "web", 3, "cpu"), 1);
	auto_close int fd = open_target(h, "web");
	g_autofree char *bytes = NULL;
	size_t size;
	assert_int_equal(file_read(fd, "pin-00001-00005.cpu", 4096, &bytes, &size), 0);
	while (size-- > 1) {
		assert_int_equal(file_write_atomic(fd, "pin-00001-00005.cpu", bytes, size, false),
				 0);
		g_autoptr(GPtrArray) pins = pins_new();
		assert_int_equal(pins_read(pins, fd), 0);
		assert_int_equal(((struct pin *)pins->pdata[0])->error, -EBADMSG);
	}
	assert_int_equal(
		file_write_atomic(fd, "pin-00008-00008.new_cause", "PROFDPIN\2\0\0\0", 12, false),
		0);
	restart(s, &h);
	history_set_limits(h, NULL, LIMITS(.max_age_ns = 1));
	retain(h, 100);
	assert_slots(h, "web", "1-5 8");
}

static void a_pinned_pack_that_cannot_be_cut_stays_and_shields_nothing(void **state)
{
	struct scratch *s = *state;
	auto_free(history) h = open_history(s);
	add_range(h, "web", 0, 9, 0);
	pack_old(h, 1, 100);
	add_range(h, "web", 10, 19, 0);
	assert_int_equal(pin(h, "web", 3, 4), 0);
	auto_close int fd = open_target(h, "web");
	assert_int_equal(file_write_atomic(fd, "pack-00000-00009.profile", "junk", 4, false), 0);
	history_set_limits(h, NULL, LIMITS(.max_bytes = 1));
	retain(h, 100);
	assert_files(s, "profile-web", "*.profile", "pack-00000-00009.profile slot-00019.profile");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_pin_outlasts_age_size_and_free_space),
		scratch_test(a_pin_is_narrowed_to_what_is_there_and_refused_past_the_budget),
		scratch_test(what_is_pinned_does_not_crowd_out_the_rest),
		scratch_test(an_incident_keeps_slots_to_come_and_counts_repeats),
		scratch_test(the_oldest_incidents_of_all_targets_make_room_and_manual_pins_stay),
		scratch_test(a_crash_loop_costs_no_other_target_its_incident),
		scratch_test(incidents_of_two_services_in_one_slot_stay_two),
		scratch_test(a_crash_loop_keeps_its_first_and_latest_pins_and_a_count),
		scratch_test(room_is_taken_from_the_service_that_has_the_most),
		scratch_test(services_with_random_ids_push_out_only_each_other),
		scratch_test(a_target_has_a_bounded_number_of_pins),
		scratch_test(a_pin_holds_whatever_is_in_its_file),
		scratch_test(a_pinned_pack_that_cannot_be_cut_stays_and_shields_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
