#include "tests/unit/unit.h"

#include "base/clock.h"
#include "service/select/members.h"

static uint64_t clocks[4];

static uint64_t read_clock(pid_t pid)
{
	return clocks[pid];
}

static void report(struct members *m, enum member_event event, pid_t pid, uint64_t cpu_ns)
{
	members_apply(m, &(struct member_record){.event = event, .pid = pid, .cpu_ns = cpu_ns});
}

static int setup(void **state)
{
	*state = g_new(struct members, 1);
	members_init(*state, read_clock);
	return 0;
}

static int teardown(void **state)
{
	members_clear(*state);
	g_free(*state);
	return 0;
}

static void time_before_joining_does_not_count(void **state)
{
	clocks[1] = 500;
	report(*state, MEMBER_JOINED, 1, CPU_UNKNOWN);
	clocks[1] = 530;
	assert_int_equal(members_take_cpu_ns(*state), 30);
	assert_int_equal(members_take_cpu_ns(*state), 0);
}

static void a_process_that_lives_between_two_readings_counts_in_full(void **state)
{
	struct members *m = *state;
	report(m, MEMBER_JOINED, 2, 0);
	report(m, MEMBER_EXITING, 2, 20);
	assert_int_equal(m->n_alive, 0);
	report(m, MEMBER_GONE, 2, 23);
	assert_int_equal(members_take_cpu_ns(m), 23);
	assert_int_equal(g_hash_table_size(m->by_pid), 0);
}

static void the_late_end_of_a_process_spares_the_next_with_its_pid(void **state)
{
	struct members *m = *state;
	report(m, MEMBER_JOINED, 2, 0);
	report(m, MEMBER_EXITING, 2, 900);
	report(m, MEMBER_JOINED, 2, 0);
	report(m, MEMBER_GONE, 2, 901);
	clocks[2] = 7;
	assert_int_equal(members_take_cpu_ns(m), 907);
	assert_int_equal(m->n_alive, 1);
}

static void a_process_whose_records_were_lost_comes_and_goes_all_the_same(void **state)
{
	struct members *m = *state;
	clocks[3] = 10;
	members_sampled(m, 3);
	clocks[3] = 15;
	assert_int_equal(members_take_cpu_ns(m), 5);
	clocks[3] = CPU_UNKNOWN;
	for (int i = 0; i < 10; i++)
		assert_int_equal(members_take_cpu_ns(m), 0);
	assert_int_equal(m->n_alive, 0);
	assert_int_equal(g_hash_table_size(m->by_pid), 0);
}

static void the_real_clock_is_that_of_the_process(void **state)
{
	uint64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t cpu_ns = members_read_clock(getpid());
	assert_in_range(cpu_ns, before_ns, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	assert_true(members_read_clock(5 << 20) == CPU_UNKNOWN);
}

#define members_test(f) cmocka_unit_test_setup_teardown(f, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		members_test(time_before_joining_does_not_count),
		members_test(a_process_that_lives_between_two_readings_counts_in_full),
		members_test(the_late_end_of_a_process_spares_the_next_with_its_pid),
		members_test(a_process_whose_records_were_lost_comes_and_goes_all_the_same),
		cmocka_unit_test(the_real_clock_is_that_of_the_process),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
