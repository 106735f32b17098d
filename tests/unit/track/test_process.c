/* The process table through forks, execs, exits and reused pids. */
#include "base/clock.h"
#include "tests/unit/unit.h"
#include "track/process.h"

static struct processes all;
static unsigned n_removed;

static void on_removal(void *context, struct process *p)
{
	n_removed++;
}

static int setup(void **state)
{
	n_removed = 0;
	processes_init(&all, NULL, on_removal, NULL);
	return 0;
}

static int teardown(void **state)
{
	processes_clear(&all);
	return 0;
}

static void map(pid_t pid, uint64_t address, const char *path)
{
	processes_map(&all, &processes_get(&all, pid)->space,
		      (struct mapping){address, address + 0x1000}, path, 1);
}

static const char *path_at(const struct process *p, uint64_t address)
{
	const struct mapping *m = space_find(p->space, address);
	return m ? m->file->path : "";
}

static void a_child_has_the_mappings_of_the_moment_of_its_fork(void **state)
{
	processes_exec(&all, 10, 1);
	map(10, 0x1000, "/before");
	processes_fork(&all, 10, 11, 2);
	map(10, 0x2000, "/parents");
	map(11, 0x1000, "/childs");

	const struct process *parent = processes_get(&all, 10), *child = processes_get(&all, 11);
	assert_string_equal(path_at(parent, 0x1000), "/before");
	assert_string_equal(path_at(child, 0x1000), "/childs");
	assert_string_equal(path_at(child, 0x2000), "");
	assert_true(child->space->complete);
	assert_null(child->origin);
}

static void an_exec_leaves_waiting_samples_the_old_program(void **state)
{
	map(10, 0x1000, "/old");
	struct process *old = process_ref(processes_sampled(&all, 10, 111, 1));
	processes_exec(&all, 10, 5);
	const struct process *new = processes_sampled(&all, 10, 222, 6);

	assert_string_equal(path_at(old, 0x1000), "/old");
	assert_int_equal(old->replaced_ns, 5);
	assert_string_equal(path_at(new, 0x1000), "");
	assert_true(new->space->complete);
	assert_int_equal(n_removed, 1);
	process_unref(old);
}

static void a_reused_pid_inherits_nothing_from_its_last_owner(void **state)
{
	map(11, 0x1000, "/last-owner");
	processes_exit(&all, 11, 1);
	processes_fork(&all, 10, 11, 2);
	assert_string_equal(path_at(processes_get(&all, 11), 0x1000), "");
	assert_int_equal(processes_get(&all, 11)->exited_ns, 0);
}

static void a_sample_of_another_image_shows_an_exec_that_was_missed(void **state)
{
	processes_exec(&all, 10, 1);
	map(10, 0x1000, "/old");
	uint64_t serial = processes_sampled(&all, 10, 111, 2)->serial;
	assert_int_equal(processes_sampled(&all, 10, 111, 3)->serial, serial);

	const struct process *p = processes_sampled(&all, 10, 222, 4);
	assert_string_equal(path_at(p, 0x1000), "");
	assert_false(p->space->complete);
}

static void descendants_know_where_to_look_for_their_files(void **state)
{
	for (pid_t pid = 10; pid < 20; pid++)
		processes_fork(&all, pid, pid + 1, 1);
	assert_ptr_equal(processes_get(&all, 20)->origin, processes_get(&all, 10));

	processes_exec(&all, 20, 2);
	const struct process *p = processes_get(&all, 20);
	assert_null(p->origin);
	for (int i = 0; i < MAX_ANCESTORS; i++)
		assert_int_equal(p->ancestors.pids[i], 19 - i);
}

static bool is_odd(pid_t pid)
{
	return pid % 2;
}

static bool is_listed(pid_t pid)
{
	return g_hash_table_contains(all.by_pid, GINT_TO_POINTER(pid));
}

static void a_process_is_removed_soon_after_its_last_thread(void **state)
{
	processes_exit(&all, 10, NSEC_PER_SEC);
	processes_exit(&all, 11, NSEC_PER_SEC); /* Its other threads go on. */
	processes_sweep(&all, NSEC_PER_SEC + NSEC_PER_MSEC, is_odd);
	assert_true(is_listed(10));
	processes_sweep(&all, 2 * NSEC_PER_SEC, is_odd);
	assert_false(is_listed(10));
	assert_true(is_listed(11));
}

static void a_process_that_ends_unannounced_is_removed_too(void **state)
{
	processes_get(&all, 10);
	processes_get(&all, 11);
	for (uint64_t s = 1; s < 70; s++)
		processes_sweep(&all, s * NSEC_PER_SEC, is_odd);
	assert_false(is_listed(10));
	assert_true(is_listed(11));
}

#define TEST(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_child_has_the_mappings_of_the_moment_of_its_fork),
		TEST(an_exec_leaves_waiting_samples_the_old_program),
		TEST(a_reused_pid_inherits_nothing_from_its_last_owner),
		TEST(a_sample_of_another_image_shows_an_exec_that_was_missed),
		TEST(descendants_know_where_to_look_for_their_files),
		TEST(a_process_is_removed_soon_after_its_last_thread),
		TEST(a_process_that_ends_unannounced_is_removed_too),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
