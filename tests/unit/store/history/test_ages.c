/* Ages and dates on a host whose clock is set, and that sleeps and reboots. */
#include "tests/unit/store/histories.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/os/file.h"

#define MINUTE INT64_C(60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define YEAR (365 * DAY)
#define START_S INT64_C(1800000000)

struct host {
	const struct scratch *scratch;
	struct history *history;
	struct history_limits limits;
	int n_boots;
	int64_t uptime_s, true_s;
	int64_t error_s; /* Of the wall clock. */
	uint64_t next_slot;
};

static void host_clear(struct host *host)
{
	history_free(host->history);
}
#define auto_host __attribute__((cleanup(host_clear))) struct host

static int64_t offset_s(const struct host *host)
{
	return host->true_s + host->error_s - host->uptime_s;
}

/* Time passes, awake or suspended, and then the daemon tidies. */
static void pass(struct host *host, int64_t time_s)
{
	host->uptime_s += time_s;
	host->true_s += time_s;
	struct clock_reading now = {"", SECONDS(host->uptime_s), SECONDS(offset_s(host))};
	snprintf(now.boot_id, sizeof(now.boot_id), "boot %d", host->n_boots);
	assert_int_equal(history_set_time(host->history, &now), 0);
	history_set_limits(host->history, NULL, &host->limits);
	retain(host->history, host->uptime_s);
}

static void record_as(struct host *host, const char *target, int n_slots)
{
	for (int i = 0; i < n_slots; i++) {
		assert_int_equal(add_by_clock(host->history, target, host->next_slot++,
					      host->true_s + host->error_s + 1, offset_s(host)),
				 0);
		pass(host, 1);
	}
}

static void record(struct host *host, int n_slots)
{
	record_as(host, "web", n_slots);
}

static struct host host_new(const struct scratch *s, int64_t max_age_s)
{
	struct host host = {s,
			    open_history(s),
			    {.max_age_ns = SECONDS(max_age_s)},
			    .uptime_s = 20,
			    .true_s = START_S};
	assert_int_equal(history_reset(host.history, "web"), 0);
	pass(&host, 0);
	return host;
}

/* The daemon gets no chance to save anything. */
static void restart_daemon(struct host *host, int64_t after_s)
{
	restart(host->scratch, &host->history);
	pass(host, after_s);
}

static void reboot(struct host *host, int64_t downtime_s, int64_t error_s)
{
	host->n_boots++;
	host->true_s += downtime_s;
	host->uptime_s = 0;
	host->error_s = error_s;
	restart_daemon(host, 20);
}

static struct dates *read_dates(const struct host *host)
{
	auto_close int fd = open_target(host->history, "web");
	return dates_read(fd);
}

static int64_t correction_s(const struct host *host, uint64_t number)
{
	auto_free(dates) d = read_dates(host);
	return dates_correction_ns(d, number) / SECONDS(1);
}

static void a_step_in_either_direction_changes_no_age(void **state)
{
	const int64_t errors_s[] = {YEAR, -YEAR, 200, -200, 30, -START_S};
	for (size_t i = 0; i < 4 * G_N_ELEMENTS(errors_s); i++) {
		bool is_taken_back = i & 1, restarts = i & 2;
		auto_host host = host_new(*state, 100);
		record(&host, 5);
		host.error_s = errors_s[i / 4];
		if (restarts)
			restart_daemon(&host, 0);
		record(&host, 3);
		host.error_s = is_taken_back ? 0 : host.error_s;
		record(&host, 2);
		pass(&host, 91);
		assert_slots(host.history, "web", "0-9");
		pass(&host, 6);
		assert_slots(host.history, "web", "6-9");
		pass(&host, 3);
		assert_slots(host.history, "web", "9");
	}
}

static void slots_are_packed_by_their_age_too(void **state)
{
	auto_host host = host_new(*state, DAY);
	record(&host, 3);
	host.error_s = YEAR;
	record(&host, 3);
	pack_old(host.history, 10, host.uptime_s);
	assert_files(*state, "profile-web", "pack-*", "");
	host.error_s = 0;
	record(&host, 3);
	pass(&host, 20);
	pack_old(host.history, 10, host.uptime_s);
	assert_files(*state, "profile-web", "*.profile",
		     "pack-00000-00002.profile pack-00003-00005.profile pack-00006-00008.profile");
}

static void time_counts_while_the_daemon_is_stopped(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	record(&host, 5);
	host.error_s = -YEAR;
	restart_daemon(&host, 7 * DAY - 1);
	assert_slots(host.history, "web", "3-4");
}

static void downtime_counts_once_the_clock_has_stood_its_trial(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	record(&host, 5);
	reboot(&host, 10 * DAY, 0);
	record(&host, 5);
	pass(&host, 9 * HOUR);
	assert_slots(host.history, "web", "0-9");
	restart_daemon(&host, 2 * HOUR);
	assert_slots(host.history, "web", "5-9");
}

static void ages_are_exact_again_after_a_power_cut(void **state)
{
	auto_host host = host_new(*state, 2 * HOUR);
	record(&host, 1);
	pass(&host, 5 * MINUTE);
	record(&host, 5);
	reboot(&host, HOUR, 0);
	pass(&host, HOUR - 20 - 1);
	assert_slots(host.history, "web", "4-5");
}

/* A host with no battery in its clock starts at the time that it last wrote down. */
static void a_boot_at_a_time_before_the_last_slots_is_found_out(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	record(&host, 1);
	pass(&host, HOUR);
	pass(&host, 5 * MINUTE);
	record(&host, 2);
	reboot(&host, MINUTE, -4 * MINUTE);
	record(&host, 2);
	host.error_s = 0;
	record(&host, 1);
	assert_int_equal(correction_s(&host, 2), 0);
	assert_int_equal(correction_s(&host, 3), 4 * MINUTE);
}

static void a_boot_with_a_wrong_clock_deletes_nothing(void **state)
{
	const int64_t errors_s[] = {YEAR, 30 * DAY, -YEAR, -START_S};
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(errors_s); i++) {
		auto_host host = host_new(*state, 7 * DAY);
		record(&host, 3);
		pass(&host, HOUR);
		reboot(&host, MINUTE, errors_s[i / 2]);
		record(&host, 3);
		pass(&host, DAY);
		if (i % 2)
			reboot(&host, MINUTE, 0);
		host.error_s = 0;
		record(&host, 3);
		pass(&host, 5 * DAY);
		assert_slots(host.history, "web", "0-8");
		assert_int_equal(correction_s(&host, 2), 0);
		assert_true(ABS(correction_s(&host, 3) + errors_s[i / 2]) < 2 * MINUTE);
		assert_int_equal(correction_s(&host, 6), 0);
		pass(&host, DAY + HOUR);
		assert_slots(host.history, "web", "6-8");
	}
}

static void a_reboot_leaves_true_dates_as_they_are(void **state)
{
	static const struct {
		int64_t errors_s[2], last_for_s, downtime_s;
	} cases[] = {
		{{5 * MINUTE, 0}, DAY, 10 * HOUR},
		{{10, 0}, 20 * MINUTE, 10 * HOUR},
		{{0, YEAR}, 3, 10 * HOUR},
		{{0, -YEAR}, DAY, 10 * HOUR},
		{{0, -3 * HOUR}, 15 * MINUTE, MINUTE},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_host host = host_new(*state, 7 * DAY);
		for (int slot = 0; slot < 2; slot++) {
			host.error_s = cases[i].errors_s[slot];
			record(&host, 1);
			pass(&host, slot ? cases[i].last_for_s : 5 * HOUR);
		}
		reboot(&host, cases[i].downtime_s, 0);
		record(&host, 1);
		for (int slot = 0; slot < 2; slot++)
			assert_int_equal(correction_s(&host, slot), -cases[i].errors_s[slot]);
	}
}

static void a_step_long_after_a_boot_is_not_downtime(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	record(&host, 3);
	reboot(&host, MINUTE, 0);
	pass(&host, 2 * DAY);
	host.error_s = 10 * DAY;
	record(&host, 3);
	pass(&host, DAY);
	assert_slots(host.history, "web", "0-5");
}

static void downtime_that_was_counted_is_taken_back_with_the_clock(void **state)
{
	auto_host host = host_new(*state, DAY);
	record(&host, 3);
	reboot(&host, 0, 12 * HOUR);
	pass(&host, HOUR);
	host.error_s = 0;
	pass(&host, 22 * HOUR);
	assert_slots(host.history, "web", "0-2");
	assert_int_equal(correction_s(&host, 0), 0);
}

static void max_age_works_on_a_host_that_is_mostly_off(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	for (int day = 0; day < 20; day++) {
		record(&host, 1);
		pass(&host, 2 * HOUR - 21);
		reboot(&host, 22 * HOUR, 0);
	}
	pass(&host, HOUR);
	assert_slots(host.history, "web", "14-19");
}

static void uptime_counts_where_the_clock_is_never_right(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	for (int day = 0; day < 10; day++) {
		reboot(&host, 0, -host.true_s);
		record(&host, 1);
		pass(&host, DAY + 1);
	}
	assert_slots(host.history, "web", "4-9");
}

static void the_oldest_incident_is_not_the_one_with_the_oldest_date(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	for (uint64_t slot = 0; slot < 2; slot++) {
		const char *target = slot ? "db" : "web";
		host.error_s = slot ? 0 : YEAR;
		record_as(&host, target, 1);
		struct pin incident = {
			{slot, slot}, "cpu", SECONDS(host.true_s + host.error_s), slot};
		assert_int_equal(history_add_incident(host.history, target, &incident), 1);
	}
	host.limits.max_pinned_bytes = history_extent(host.history, "db").disk_bytes;
	pass(&host, 1);
	assert_files(*state, "profile-web", "pin-*", "");
	assert_files(*state, "profile-db", "pin-*", "pin-00001-00001.cpu");
}

/* A slot for each of the last ten days, and the last but one is dated a year ahead. */
static struct host host_without_dates(const struct scratch *s, int64_t error_s)
{
	struct history *h = open_history(s);
	assert_int_equal(history_reset(h, "web"), 0);
	for (int day = 0; day < 10; day++) {
		int64_t end_s = START_S + (day - 9) * DAY - HOUR + (day == 8 ? YEAR : 0);
		assert_int_equal(add(h, "web", day, end_s, 0), 0);
	}
	assert_false(exists(s, "profile-web/dates"));
	struct timespec changed[] = {{START_S}, {START_S}};
	assert_int_equal(utimensat(s->fd, "profile-web", changed, 0), 0);
	struct host host = {s, h, {.max_age_ns = SECONDS(7 * DAY)}, 0, 20, START_S, error_s, 10};
	restart_daemon(&host, 5);
	return host;
}

static void a_history_that_has_only_dates_ages_by_them(void **state)
{
	for (int64_t error_s = 0; error_s <= YEAR; error_s += YEAR) {
		auto_host host = host_without_dates(*state, error_s);
		assert_slots(host.history, "web", "3-9");
		host.error_s = 0;
		record(&host, 1);
		restart_daemon(&host, 2 * DAY);
		assert_slots(host.history, "web", "5-10");
		assert_int_equal(correction_s(&host, 5), 0);
		pass(&host, 5 * DAY + HOUR);
		assert_slots(host.history, "web", "");
	}
}

static void only_dates_that_are_shown_to_be_false_are_corrected(void **state)
{
	static const struct {
		int64_t errors_s[4], corrections_s[4];
	} cases[] = {
		{{0, YEAR, 0, 0}, {0, -YEAR, 0, 0}},
		{{0, -HOUR, 0, 0}, {0, HOUR, 0, 0}},
		{{0, HOUR, -YEAR, 0}, {0, -HOUR, YEAR, 0}},
		{{2 * HOUR, 0, 0, 0}, {-2 * HOUR, 0, 0, 0}},
		/* A virtual machine that was paused, and a clock that was a second fast. */
		{{0, 0, HOUR, HOUR}, {0, 0, 0, 0}},
		{{0, HOUR, 0, 2 * HOUR}, {0, -HOUR, 0, 0}},
		{{1, 1, 0, 0}, {0, 0, 0, 0}},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_host host = host_new(*state, 7 * DAY);
		for (int slot = 0; slot < 4; slot++) {
			host.error_s = cases[i].errors_s[slot];
			record(&host, 1);
			pass(&host, slot == 1 ? 2 : HOUR);
		}
		for (int slot = 0; slot < 4; slot++)
			assert_int_equal(correction_s(&host, slot), cases[i].corrections_s[slot]);
	}
}

static void the_drift_of_days_is_no_false_date(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	for (int day = 0; day < 5; day++) {
		record(&host, 1);
		pass(&host, DAY);
		host.error_s -= 5;
	}
	auto_free(dates) d = read_dates(&host);
	assert_int_equal(dates_correction_ns(d, 0), 0);
	assert_int_equal(dates_disorder_ns(d), SECONDS(20));
}

static void a_target_that_is_no_longer_recorded_is_corrected_too(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	record(&host, 2);
	host.error_s = YEAR;
	record(&host, 2);
	host.error_s = 0;
	pass(&host, MINUTE);
	assert_true(correction_s(&host, 1) == 0 && correction_s(&host, 2) == -YEAR);
}

static void the_list_is_bounded_however_often_the_clock_is_set(void **state)
{
	auto_free(dates) d = dates_new();
	const int n_steps = DATES_MAX_STRETCHES + 44;
	for (int64_t n = 0; n <= n_steps; n++) {
		int64_t offset_ns = n % 2 ? SECONDS(YEAR) : 0;
		dates_set_time(d, &(struct clock_reading){"boot", SECONDS(n), offset_ns}, n);
		dates_note_slot(d, n, SECONDS(n) + offset_ns, offset_ns);
	}
	assert_int_equal(d->stretches->len, DATES_MAX_STRETCHES);
	for (int64_t n = 0; n <= n_steps; n++)
		assert_in_range(dates_steady_ns(d, n, SECONDS(n + n % 2 * YEAR)), SECONDS(n),
				SECONDS(MAX(n, 46)));
}

static void a_damaged_file_of_dates_costs_no_slot(void **state)
{
	auto_host host = host_new(*state, 7 * DAY);
	record(&host, 2);
	reboot(&host, MINUTE, 0);
	auto_close int fd = open_target(host.history, "web");
	g_autofree char *bytes = NULL;
	size_t size;
	assert_int_equal(file_read(fd, "dates", 4096, &bytes, &size), 0);
	while (size--) {
		assert_int_equal(file_write_atomic(fd, "dates", bytes, size, false), 0);
		auto_free(dates) d = dates_read(fd);
		assert_int_equal(d->stretches->len, 0);
	}
	assert_int_equal(futimens(fd, (struct timespec[]){{host.true_s}, {host.true_s}}), 0);
	host.error_s = YEAR;
	restart_daemon(&host, 6 * DAY);
	pass(&host, 6 * DAY);
	assert_slots(host.history, "web", "0-1");
	pass(&host, DAY);
	assert_slots(host.history, "web", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_step_in_either_direction_changes_no_age),
		scratch_test(slots_are_packed_by_their_age_too),
		scratch_test(time_counts_while_the_daemon_is_stopped),
		scratch_test(downtime_counts_once_the_clock_has_stood_its_trial),
		scratch_test(ages_are_exact_again_after_a_power_cut),
		scratch_test(a_boot_at_a_time_before_the_last_slots_is_found_out),
		scratch_test(a_boot_with_a_wrong_clock_deletes_nothing),
		scratch_test(a_reboot_leaves_true_dates_as_they_are),
		scratch_test(a_step_long_after_a_boot_is_not_downtime),
		scratch_test(downtime_that_was_counted_is_taken_back_with_the_clock),
		scratch_test(max_age_works_on_a_host_that_is_mostly_off),
		scratch_test(uptime_counts_where_the_clock_is_never_right),
		scratch_test(the_oldest_incident_is_not_the_one_with_the_oldest_date),
		scratch_test(a_history_that_has_only_dates_ages_by_them),
		scratch_test(only_dates_that_are_shown_to_be_false_are_corrected),
		scratch_test(the_drift_of_days_is_no_false_date),
		scratch_test(a_target_that_is_no_longer_recorded_is_corrected_too),
		cmocka_unit_test(the_list_is_bounded_however_often_the_clock_is_set),
		scratch_test(a_damaged_file_of_dates_costs_no_slot),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
