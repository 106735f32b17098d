#include "base/os/file.h"
#include "tests/unit/service/source/vitals_host.h"

#define WEB "/top/web.service"
#define DB "/top/db.service"

static void add_idle_services(unsigned n)
{
	for (unsigned i = 0; i < n; i++) {
		g_autofree char *path = g_strdup_printf("/top/idle%u.service", i);
		add_cgroup(path);
	}
}

static unsigned count_descriptors(void)
{
	g_autoptr(GDir) dir = g_dir_open("/proc/self/fd", 0, NULL);
	unsigned n = 0;
	while (g_dir_read_name(dir))
		n++;
	return n;
}

/* Enables the target, and leaves web awake with a first reading. */
static void start_with_web(void)
{
	enable("/top");
	sample(WEB, 1);
	end_slot();
}

static void let_all_sleep(void)
{
	for (int i = 0; i < 3; i++)
		end_slot();
	assert_null(host.slot->values);
}

static void a_first_reading_gives_a_level_but_no_amounts(void **state)
{
	set_cpu(WEB, 90000);
	set_pressure(WEB, "io.pressure", 5000);
	put_in(WEB, "memory.stat",
	       "anon 1000\nfile 900000\nshmem 30\nfile_mapped 200\nanon_thp 5\n");
	start_with_web();
	assert_int_equal(value("web", VALUE_CPU), ABSENT);
	assert_int_equal(value("web", VALUE_IO_PRESSURE), ABSENT);
	assert_int_equal(value("web", VALUE_RSS), 1200);

	set_cpu(WEB, 90400);
	sample(WEB, 37);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), 400 * MS);
	assert_int_equal(value("web", VALUE_IO_PRESSURE), 0);
	assert_int_equal(value("web", VALUE_THROTTLED), ABSENT);
	assert_int_equal(value("web", VALUE_DISK_READ), ABSENT);
}

static void a_late_reading_is_shared_with_the_next_slot(void **state)
{
	start_with_web();
	set_cpu(WEB, 1250);
	end_slot_late(250 * MS);
	assert_int_equal(value("web", VALUE_CPU), SECOND);
	set_cpu(WEB, 2250);
	end_slot_late(250 * MS);
	assert_int_equal(value("web", VALUE_CPU), SECOND);
	/* What was held back goes into one slot, and leaves no tail. */
	end_slot_late(250 * MS);
	assert_int_equal(value("web", VALUE_CPU), 250 * MS);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), 0);
}

static void a_late_reading_loses_no_cpu_time_of_a_service_that_has_just_woken(void **state)
{
	start_with_web();
	let_all_sleep();
	sample(WEB, 2);
	set_cpu(WEB, 820);
	end_slot_late(800 * MS);
	assert_int_equal(value("web", VALUE_CPU), ABSENT);
	sample(WEB, 80);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), 800 * MS);
}

static void the_last_level_is_stored_and_then_nothing_is_read(void **state)
{
	set_anonymous(WEB, 50);
	set_anonymous("/top", 50);
	start_with_web();
	set_anonymous(WEB, 20);
	end_slot();
	assert_int_equal(value("web", VALUE_RSS), 20 * MIB);

	uint64_t n_reads = count_reads();
	let_all_sleep();
	assert_int_equal(count_reads(), n_reads);
}

static void idle_services_add_no_reads_to_an_active_one(void **state)
{
	set_anonymous(WEB, 1);
	set_anonymous("/top", 1);
	start_with_web();
	uint64_t n_reads[2];
	for (unsigned round = 0; round < 2; round++) {
		add_idle_services(round * 50);
		set_pressure("/top", "io.pressure", 500 * (round + 1));
		set_pressure(WEB, "io.pressure", 500 * (round + 1));
		uint64_t n_before = count_reads();
		sample(WEB, 1);
		end_slot();
		n_reads[round] = count_reads() - n_before;
		assert_int_equal(value("web", VALUE_IO_PRESSURE), 500 * MS);
	}
	assert_int_equal(n_reads[0], 8);
	assert_int_equal(n_reads[1], 8);
}

static void a_second_target_shares_the_readings(void **state)
{
	start_with_web();
	end_slot();
	uint64_t n_reads = count_reads();
	assert_true(meters_read(host.meters, WEB, host.start_ns).totals.known);
	assert_int_equal(count_reads(), n_reads);
}

static void what_built_up_while_idle_is_no_spike(void **state)
{
	start_with_web();
	let_all_sleep();
	set_cpu(WEB, 700);
	set_pressure(WEB, "cpu.pressure", 400);
	set_pressure(WEB, "io.pressure", 5);
	sample(WEB, 1);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), ABSENT);
	assert_int_equal(value("web", VALUE_CPU_PRESSURE), ABSENT);
	assert_int_equal(value("web", VALUE_IO_PRESSURE), 5 * MS);

	let_all_sleep();
	set_cpu(WEB, 730);
	sample(WEB, 1);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), 30 * MS);

	/* A burst that happened to get too few samples. */
	let_all_sleep();
	set_cpu(WEB, 930);
	sample(WEB, 10);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), 200 * MS);
}

static void a_stall_without_samples_is_found_in_its_first_slot(void **state)
{
	add_idle_services(5);
	set_pressure(WEB, "io.pressure", 60000);
	enable("/top");
	let_all_sleep();
	/* Another service has waited a little now and then, for hours. */
	set_pressure("/top/idle3.service", "io.pressure", 200);

	for (unsigned ms = 600; ms <= 2600; ms += 1000) {
		host.cpu_ns = ms == 600 ? MS : 0;
		set_pressure("/top", "io.pressure", ms);
		set_pressure(WEB, "io.pressure", 60000 + ms);
		end_slot();
		assert_int_equal(value("web", VALUE_IO_PRESSURE), MIN(ms, 1000) * MS);
		assert_int_equal(value(NULL, VALUE_IO_PRESSURE), MIN(ms, 1000) * MS);
		assert_int_equal(value("idle3", VALUE_IO_PRESSURE), ABSENT);
	}
	let_all_sleep();
}

static void a_stall_is_found_beside_one_that_is_known(void **state)
{
	add_cgroup(DB);
	start_with_web();
	/* The top's average over both CPUs is no more than web's own. */
	set_pressure("/top", "io.pressure", 700);
	set_pressure(WEB, "io.pressure", 700);
	set_pressure(DB, "io.pressure", 700);
	sample(WEB, 100);
	end_slot();
	set_pressure("/top", "io.pressure", 1400);
	set_pressure(WEB, "io.pressure", 1400);
	set_pressure(DB, "io.pressure", 1400);
	end_slot();
	assert_int_equal(value("db", VALUE_IO_PRESSURE), 700 * MS);
}

static void pressure_that_is_never_explained_has_a_bounded_cost(void **state)
{
	add_idle_services(300);
	set_anonymous("/top", 1);
	enable("/top");
	uint64_t n_reads = 0;
	for (unsigned i = 1; i <= 120; i++) {
		n_reads = i == 21 ? count_reads() : n_reads;
		set_pressure("/top", "io.pressure", 500 * i);
		end_slot();
	}
	assert_in_range(count_reads() - n_reads, 100 * 25, 100 * 42);
}

static void an_ancestors_quota_counts_while_the_service_waits(void **state)
{
	add_cgroup(DB);
	set_throttled("/top", 0, 9000);
	enable("/top");
	for (unsigned i = 0; i < 2; i++) {
		set_throttled("/top", 0, 9000 + 800 * i);
		set_pressure(WEB, "cpu.pressure", 900 * i);
		set_pressure(DB, "cpu.pressure", 10 * i);
		sample(WEB, 20);
		sample(DB, 1);
		end_slot();
	}
	assert_int_equal(value("web", VALUE_THROTTLED), 800 * MS);
	assert_int_equal(value("db", VALUE_THROTTLED), 10 * MS);
}

static void a_newer_kernel_counts_all_throttling_itself(void **state)
{
	set_throttled(WEB, 0, 0);
	put_in(WEB, "cpu.stat.local", "throttled_usec 0\n");
	start_with_web();
	put_in(WEB, "cpu.stat.local", "throttled_usec 300000\n");
	end_slot();
	assert_int_equal(value("web", VALUE_THROTTLED), 300 * MS);
	/* Four CPUs were throttled at once. */
	put_in(WEB, "cpu.stat.local", "throttled_usec 3900000\n");
	end_slot();
	assert_int_equal(value("web", VALUE_THROTTLED), SECOND);
}

static void a_burst_after_idling_shows_its_throttling(void **state)
{
	set_throttled(WEB, 0, 0);
	start_with_web();
	let_all_sleep();
	set_throttled(WEB, 60, 240);
	sample(WEB, 6);
	end_slot();
	assert_int_equal(value("web", VALUE_THROTTLED), 240 * MS);
}

static void stacked_devices_count_once(void **state)
{
	put("sys/dev/block/253:0/slaves", "sda2", "\n");
	put_in(WEB, "io.stat", "%s", "");
	start_with_web();
	put_in(WEB, "io.stat",
	       "253:0 rbytes=10 wbytes=4000 rios=1\n7:1 rbytes=5 wbytes=5\n"
	       "253:0 8:0 rbytes=10 wbytes=4000 rios=1\n8:16 rbytes=1 wbytes=0\n");
	end_slot();
	assert_int_equal(value("web", VALUE_DISK_READ), 11);
	assert_int_equal(value("web", VALUE_DISK_WRITTEN), 4000);
}

static void a_service_stays_awake_until_its_pages_are_written(void **state)
{
	put_in(WEB, "io.stat", "%s", "");
	put_in(WEB, "memory.stat", "anon 1\nfile_dirty 9000000\n");
	start_with_web();
	let_all_sleep();
	put_in(WEB, "io.stat", "8:0 rbytes=0 wbytes=9000000\n");
	end_slot();
	assert_int_equal(value("web", VALUE_DISK_WRITTEN), 9000000);
}

static void a_short_life_counts_from_zero_to_its_end(void **state)
{
	enable("/top");
	sample(NULL, 1);
	end_slot();
	sample(NULL, 1);
	end_slot();
	unsigned n_descriptors = count_descriptors();
	add_cgroup(DB);
	set_cpu(DB, 2);
	pass(102 * MS);
	services_note_filled(services(), instance_at(DB), host.start_ns + 100 * MS);
	set_cpu(DB, 333);
	pass(500 * MS);
	services_note_emptied(services(), instance_at(DB), simulated.now_ns);
	g_autofree char *folder = g_strconcat(host.cgroups, DB, NULL);
	assert_int_equal(file_remove_tree(folder), 0);
	end_slot();
	assert_int_equal(value("db", VALUE_CPU), 333 * MS);
	assert_int_equal(value("db", VALUE_RSS), ABSENT);
	assert_int_equal(count_descriptors(), n_descriptors);
	end_slot();
	assert_int_equal(value("db", VALUE_CPU), ABSENT);
}

static void a_cgroup_that_is_used_again_does_not_count_its_past(void **state)
{
	set_cpu(WEB, 800);
	enable("/top");
	pass(MS);
	services_note_filled(services(), instance_at(WEB), simulated.now_ns);
	set_cpu(WEB, 900);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), 100 * MS);
}

static void an_outer_instance_has_only_its_own_processes(void **state)
{
	add_cgroup(WEB "/inner.service");
	set_anonymous(WEB, 900);
	put_in(WEB "/own", "cgroup.procs", "10\n");
	put_in(WEB "/inner.service", "cgroup.procs", "11\n");
	set_process(10, 7, 1);
	set_process(11, 800, 1);
	start_with_web();
	set_cpu(WEB, 500);
	sample(WEB, 1);
	end_slot();
	assert_int_equal(value("web", VALUE_CPU), ABSENT);
	assert_int_equal(value("web", VALUE_RSS), 7 * MIB);
}

static void units_of_one_name_have_one_level(void **state)
{
	const char *other = "/top/user.slice/web.service";
	add_cgroup(other);
	set_anonymous(WEB, 5);
	set_anonymous(other, 3);
	start_with_web();
	let_all_sleep();
	sample(other, 1);
	end_slot();
	assert_int_equal(value("web", VALUE_RSS), 8 * MIB);
	sample(WEB, 1);
	end_slot();
	assert_int_equal(value("web", VALUE_RSS), 8 * MIB);
}

static void several_cgroups_add_up_without_their_neighbours(void **state)
{
	add_cgroup(DB);
	set_anonymous("/top", 1000);
	set_anonymous(WEB, 5);
	set_anonymous(DB, 3);
	enable(WEB " " DB);
	sample(WEB, 1);
	end_slot();
	set_pressure("/top", "cpu.pressure", 300);
	set_pressure(WEB, "cpu.pressure", 100);
	end_slot();
	assert_int_equal(value(NULL, VALUE_RSS), 8 * MIB);
	assert_int_equal(value(NULL, VALUE_CPU_PRESSURE), 100 * MS);

	/* Such a target shows no CPU time for a service that has no sample. */
	let_all_sleep();
	set_pressure("/top", "io.pressure", 400);
	set_pressure(DB, "io.pressure", 400);
	end_slot();
	assert_int_equal(value("db", VALUE_IO_PRESSURE), 400 * MS);
}

static void set_host(unsigned n)
{
	put("proc", "stat", "cpu  1 2 3 4 5 6 7 %ld 9 10\ncpu0 1\n", n * sysconf(_SC_CLK_TCK) / 4);
	put("proc", "vmstat", "nr_dirty 5\npgpgin %u\npgpgout %u\n", n, 2 * n);
	put("proc", "meminfo", "MemTotal:  8192 kB\nMemFree: 1 kB\nMemAvailable:  2048 kB\n");
	put("proc", "pressure/memory", "some avg10=0.00 total=%u000\n", n);
}

static void the_host_has_its_values_from_proc(void **state)
{
	host.is_host = true;
	set_host(4);
	enable("");
	set_host(5);
	sample("/", 3);
	end_slot();
	assert_int_equal(value(NULL, VALUE_STOLEN), 250 * MS);
	assert_int_equal(value(NULL, VALUE_RSS), 6 * MIB);
	assert_int_equal(value(NULL, VALUE_DISK_READ), 1024);
	assert_int_equal(value(NULL, VALUE_DISK_WRITTEN), 2048);
	assert_int_equal(value(NULL, VALUE_MEMORY_PRESSURE), MS);
	assert_int_equal(value(NULL, VALUE_IO_PRESSURE), ABSENT);
}

static void thousands_of_processes_are_counted_over_several_slots(void **state)
{
	set_process(10, 3, 2);
	for (int i = 0; i < 1200; i++)
		g_array_append_vals(host.members, &(pid_t){10}, 1);
	enable("");
	let_all_sleep();
	sample(NULL, 1);
	end_slot();
	for (int n_slots = 0; value(NULL, VALUE_RSS) == ABSENT; n_slots++) {
		assert_in_range(n_slots, 0, 9);
		uint64_t n_reads = count_reads();
		end_slot();
		assert_in_range(count_reads() - n_reads, 1, 32);
	}
	assert_int_equal(value(NULL, VALUE_RSS), 1202 * MIB);

	host.is_absent = true;
	end_slot();
	assert_int_equal(value(NULL, VALUE_RSS), 0);
	let_all_sleep();
}

static void a_process_without_its_main_thread_has_its_memory(void **state)
{
	put("proc/10", "statm", "0 0 0 0 0 0 0\n");
	put("proc/10/task/10", "statm", "0 0 0 0 0 0 0\n");
	put("proc/10/task/11", "statm", "9 5 1 0 0 0 0\n");
	g_array_append_vals(host.members, (pid_t[]){10, 12}, 2);
	enable("");
	sample(NULL, 1);
	end_slot();
	assert_int_equal(value(NULL, VALUE_RSS), 5 * getpagesize());
}

static void hundreds_of_active_services_stay_within_bounds(void **state)
{
	add_idle_services(300);
	unsigned n_descriptors = count_descriptors(), n_measured = 0;
	enable("/top");
	for (int round = 0; round < 2; round++) {
		for (unsigned i = 0; i < 300; i++) {
			g_autofree char *path = g_strdup_printf("/top/idle%u.service", i);
			sample(path, 1);
		}
		end_slot();
	}
	for (size_t i = 0; i < slot_n_values(host.slot->values); i++)
		n_measured += g_str_equal(slot_value(host.slot->values, i)->name, VALUE_CPU);
	assert_int_equal(n_measured, MAX_AWAKE_SERVICES);
	assert_false(host.is_complete);
	assert_int_equal(count_descriptors(), n_descriptors + 64);

	for (int i = 0; i < 60; i++)
		end_slot();
	assert_int_equal(count_descriptors(), n_descriptors);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		host_test(a_first_reading_gives_a_level_but_no_amounts),
		host_test(a_late_reading_is_shared_with_the_next_slot),
		host_test(a_late_reading_loses_no_cpu_time_of_a_service_that_has_just_woken),
		host_test(the_last_level_is_stored_and_then_nothing_is_read),
		host_test(idle_services_add_no_reads_to_an_active_one),
		host_test(a_second_target_shares_the_readings),
		host_test(what_built_up_while_idle_is_no_spike),
		host_test(a_stall_without_samples_is_found_in_its_first_slot),
		host_test(a_stall_is_found_beside_one_that_is_known),
		host_test(pressure_that_is_never_explained_has_a_bounded_cost),
		host_test(an_ancestors_quota_counts_while_the_service_waits),
		host_test(a_newer_kernel_counts_all_throttling_itself),
		host_test(a_burst_after_idling_shows_its_throttling),
		host_test(stacked_devices_count_once),
		host_test(a_service_stays_awake_until_its_pages_are_written),
		host_test(a_short_life_counts_from_zero_to_its_end),
		host_test(a_cgroup_that_is_used_again_does_not_count_its_past),
		host_test(an_outer_instance_has_only_its_own_processes),
		host_test(units_of_one_name_have_one_level),
		host_test(several_cgroups_add_up_without_their_neighbours),
		host_test(the_host_has_its_values_from_proc),
		host_test(thousands_of_processes_are_counted_over_several_slots),
		host_test(a_process_without_its_main_thread_has_its_memory),
		host_test(hundreds_of_active_services_stay_within_bounds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
