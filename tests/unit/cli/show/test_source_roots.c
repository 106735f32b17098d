#include "base/clock.h"
#include "cli/show/source_roots.h"
#include "tests/unit/unit.h"

#define DAY_MS (24 * 3600 * 1000)

/* Asks for a process with our pid. The times count from now. */
static int open_own(int64_t started_ms, int64_t seen_ms)
{
	json_int_t now_ms = (json_int_t)(clock_ns(CLOCK_REALTIME) / NSEC_PER_MSEC) + 1;
	json_auto_t *processes =
		json_pack("[{si sI sI}]", "pid", getpid(), "started_ms", now_ms + started_ms,
			  "seen_ns", (now_ms + seen_ms) * (json_int_t)NSEC_PER_MSEC);
	auto_free(source_roots) roots = source_roots_new();
	return MIN(source_roots_open(roots, processes), 0);
}

static void a_pid_counts_only_while_it_is_the_process_that_was_sampled(void **state)
{
	assert_int_equal(open_own(-DAY_MS, 0), 0);
	assert_int_equal(open_own(-2 * DAY_MS, -DAY_MS), -ESRCH);
	assert_int_equal(open_own(DAY_MS, 2 * DAY_MS), -ESRCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pid_counts_only_while_it_is_the_process_that_was_sampled),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
