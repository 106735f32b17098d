/* Processes' mappings after records were lost, and when there is no room for all. */
#include <malloc.h>

#include "base/clock.h"
#include "tests/unit/unit.h"
#include "track/files/proc.h"
#include "track/process_maps.h"

#define MAX_BYTES (1 << 20)
#define PAGE UINT64_C(0x1000)

static struct processes all;
static char long_path[3000];

static void on_removal(void *context, struct process *p)
{
}

static int setup(void **state)
{
	processes_init(&all, NULL, on_removal, NULL);
	all.max_bytes = MAX_BYTES;
	memset(long_path, 'p', sizeof(long_path) - 1);
	return 0;
}

static int teardown(void **state)
{
	processes_clear(&all);
	return 0;
}

static void map(pid_t pid, uint64_t page, const char *path, uint64_t time_ns)
{
	processes_add_mapping(
		&all, pid, (struct mapping){page * PAGE, (page + 1) * PAGE, 0, time_ns}, path, 1);
	processes_make_room(&all, time_ns);
}

static struct process *start(pid_t pid, uint64_t time_ns)
{
	processes_exec(&all, pid, time_ns);
	map(pid, 1, "/app", time_ns);
	map(pid, 2, "/old", time_ns);
	return processes_get(&all, pid);
}

static struct process *start_sampled(pid_t pid, uint64_t time_ns)
{
	start(pid, time_ns);
	return processes_sampled(&all, pid, 111, time_ns);
}

static const char *path_in(const struct space *s, uint64_t page)
{
	const struct mapping *m = s ? space_find(s, page * PAGE) : NULL;
	return m ? m->file->path : "";
}

static void read_proc(struct process *p, uint64_t time_ns)
{
	char text[] = "1000-2000 r-xp 0 fe:00 1 /app\n2000-3000 r-xp 0 fe:00 2 /new\n";
	g_autoptr(GArray) maps = proc_parse_maps(text, "/");
	assert_true(process_may_read_maps(p, time_ns));
	processes_take_maps(&all, p, maps, time_ns);
}

static void after_lost_records_no_mapping_is_trusted(void **state)
{
	start(10, 1);
	const struct process *sampled = start_sampled(11, 1);
	processes_doubt(&all, 5, 6);
	assert_null(process_space_at(processes_get(&all, 10), 7));
	assert_string_equal(path_in(processes_get(&all, 10)->space, 1), "");
	assert_null(process_space_at(sampled, 7));
	assert_string_equal(path_in(sampled->space, 1), "");
}

static void a_sampled_process_keeps_the_files_that_proc_confirms(void **state)
{
	struct process *p = start_sampled(10, 1);
	const struct mapped_file *app = space_find(p->space, PAGE)->file;
	processes_doubt(&all, 5, 6);
	assert_int_equal(p->replaced_ns, 0);
	read_proc(p, 8);
	assert_ptr_equal(space_find(p->space, PAGE)->file, app);
	assert_string_equal(path_in(process_space_at(p, 9), 2), "/new");
	/* So a walk that BPF made by the old library's table is seen to be void. */
	assert_int_equal(space_find(p->space, 2 * PAGE)->since_ns, 8);
}

static void a_reading_that_a_loss_overtakes_serves_only_the_samples_before_it(void **state)
{
	struct process *p = start_sampled(10, 1);
	processes_doubt(&all, 5, 6);
	processes_doubt(&all, 9, 10);
	read_proc(p, 8);
	assert_string_equal(path_in(process_space_at(p, 7), 2), "/new");
	assert_false(process_may_read_maps(p, 7));
	assert_null(process_space_at(p, 11));
	assert_true(process_may_read_maps(p, 11));
}

static void a_program_that_started_during_a_loss_may_lack_mappings(void **state)
{
	processes_doubt(&all, 5, 8);
	assert_false(start(10, 6)->space->complete);
	assert_true(start(11, 9)->space->complete);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();
	return heap.uordblks + heap.hblkhd;
}

static void a_process_that_maps_all_over_costs_only_itself(void **state)
{
	size_t before = heap_bytes();
	const struct process *sampled = start_sampled(10, 1), *young = start(11, 1);
	struct process *greedy = start_sampled(12, 1);
	for (uint64_t n = 10; n < 5000; n++) {
		map(12, n, long_path, 2);
		map(13, n, long_path, 2);
	}
	assert_true(heap_bytes() < before + MAX_BYTES * 9 / 8);
	assert_string_equal(path_in(process_space_at(sampled, 3), 1), "/app");
	assert_string_equal(path_in(process_space_at(young, 3), 1), "/app");
	assert_true(all.n_dropped > 0);

	assert_non_null(process_maps_note(greedy, STACK_CUT_UNMAPPED));
	read_proc(greedy, 3);
	assert_string_equal(path_in(process_space_at(greedy, 3), 1), "/app");
	assert_null(process_maps_note(greedy, STACK_CUT_UNMAPPED));
}

static void forks_that_each_change_a_large_space_stay_within_the_budget(void **state)
{
	size_t before = heap_bytes();
	const struct process *other = start(9, 1);
	start(10, 1);
	for (uint64_t n = 10; n < 1500; n++)
		map(10, n, "/l", 2);
	for (pid_t pid = 11; pid < 500; pid++) {
		processes_fork(&all, 10, pid, 3);
		map(pid, 5, "/own", 3);
	}
	assert_true(heap_bytes() < before + MAX_BYTES * 9 / 8);
	assert_string_equal(path_in(other->space, 1), "/app");
}

static void of_too_many_processes_the_idle_ones_go(void **state)
{
	size_t before = heap_bytes();
	uint64_t serial = start_sampled(1, 1)->serial;
	for (pid_t pid = 2; pid < 20000; pid++) {
		uint64_t now_ns = pid * (10 * NSEC_PER_MSEC);
		(pid % 2 ? start : start_sampled)(pid, now_ns);
		processes_sampled(&all, 1, 111, now_ns);
	}
	assert_true(heap_bytes() < before + MAX_BYTES * 9 / 8);
	assert_int_equal(processes_get(&all, 1)->serial, serial);
	assert_true(processes_get(&all, 1)->space->complete);
	assert_string_equal(path_in(processes_get(&all, 19990)->space, 1), "/app");
}

static void a_space_that_is_full_of_old_mappings_still_takes_a_new_library(void **state)
{
	all.max_bytes = SIZE_MAX;
	struct process *p = start_sampled(10, 1);
	for (uint64_t n = 0; n < SPACE_MAX_MAPPINGS; n++)
		map(10, 10 + n, "/gone", 2);
	map(10, 5, "/library", 3);
	read_proc(p, 4);
	assert_string_equal(path_in(p->space, 1), "/app");
	assert_string_equal(path_in(p->space, 5), "/library");
	assert_true(p->space->mappings->len < 10);
}

static void of_too_many_live_mappings_the_libraries_are_kept_and_the_lack_is_told(void **state)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (unsigned n = 1; n < 30000; n++)
		g_string_append_printf(text, "%x000-%x000 r-xp 0 fe:00 1 /same\n", n, n + 1);
	for (unsigned n = 30000; n < 32000; n++)
		g_string_append_printf(text, "%x000-%x000 r-xp 0 fe:00 %u /%u%s\n", n, n + 1, n, n,
				       long_path);
	g_string_append(text, "ffff000-10000000 r-xp 0 fe:00 2 /libc.so.6\n");
	g_autoptr(GArray) maps = proc_parse_maps(text->str, "/");
	struct process *p = processes_sampled(&all, 10, 111, 1);
	processes_take_maps(&all, p, maps, 2);
	assert_true(space_bytes(p->space) < 2 << 20);
	assert_string_equal(path_in(p->space, 0xffff), "/libc.so.6");
	assert_non_null(process_maps_note(p, STACK_CUT_UNMAPPED));
	assert_null(process_maps_note(p, STACK_WHOLE));
}

#define TEST(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(after_lost_records_no_mapping_is_trusted),
		TEST(a_sampled_process_keeps_the_files_that_proc_confirms),
		TEST(a_reading_that_a_loss_overtakes_serves_only_the_samples_before_it),
		TEST(a_program_that_started_during_a_loss_may_lack_mappings),
		TEST(a_process_that_maps_all_over_costs_only_itself),
		TEST(forks_that_each_change_a_large_space_stay_within_the_budget),
		TEST(of_too_many_processes_the_idle_ones_go),
		TEST(a_space_that_is_full_of_old_mappings_still_takes_a_new_library),
		TEST(of_too_many_live_mappings_the_libraries_are_kept_and_the_lack_is_told),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
