/* When a process is ready for probes. */
#include "tests/unit/unit.h"

#include "service/source/calls/call_roster.h"

static const struct call_process *see(struct call_roster *r, struct call_task task, uint64_t at_ms)
{
	g_autoptr(GArray) tasks = g_array_new(FALSE, FALSE, sizeof(task));
	g_array_append_val(tasks, task);
	call_roster_update(r, tasks, at_ms * NSEC_PER_MSEC);
	return call_roster_find(r, task.pid);
}

static void a_process_that_is_kept_from_starting_up_does_not_settle(void **state)
{
	struct call_roster r;
	call_roster_init(&r);
	struct call_task task = {.pid = 7, .tid = 7, .cpu_ns = NSEC_PER_SEC, .is_wanted = true};
	assert_false(see(&r, task, 1000)->is_settled);
	task.cpu_ns += CALL_SETTLING_NS - 1;
	assert_false(see(&r, task, 60000)->is_settled);
	task.cpu_ns++;
	assert_true(see(&r, task, 60001)->is_settled);
	call_roster_clear(&r);
}

static void a_sleeper_settles_in_time_and_starts_afresh_with_a_new_program_or_thread(void **state)
{
	struct call_roster r;
	call_roster_init(&r);
	struct call_task task = {.pid = 7, .tid = 7, .is_wanted = true};
	for (uint64_t turn = 1; turn <= 3; turn++) {
		task.exec_id += turn == 2;
		task.tid += turn == 3;
		task.is_asleep = true;
		assert_false(see(&r, task, 1000 * turn)->is_settled);
		assert_false(see(&r, task, 1000 * turn + 249)->is_settled);
		assert_true(see(&r, task, 1000 * turn + 250)->is_settled);
		task.is_asleep = false;
		assert_true(see(&r, task, 1000 * turn + 300)->is_settled);
		assert_int_equal(call_roster_find(&r, 7)->serial, turn);
	}
	task.is_wanted = false;
	assert_null(see(&r, task, 5000));
	call_roster_clear(&r);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_that_is_kept_from_starting_up_does_not_settle),
		cmocka_unit_test(
			a_sleeper_settles_in_time_and_starts_afresh_with_a_new_program_or_thread),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
