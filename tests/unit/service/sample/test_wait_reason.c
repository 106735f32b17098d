#include "tests/unit/unit.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "service/sample/wait_reason.h"

#define GIL_START 0x5000
#define GIL_END 0x6000
#define JOIN (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME)

static void the_call_its_arguments_and_the_kind_of_sleep_give_the_reason(void **state)
{
	const struct {
		const char *reason;
		int call;
		uint32_t flags;
		uint64_t a, b, c;
	} cases[] = {
		{"sleep", SYS_clock_nanosleep},
		{"sleep", SYS_pselect6},
		{"sleep", SYS_poll, .a = 0x1000},
		{"poll", SYS_poll, .b = 1},
		{"poll", SYS_select, .a = 4},
		{"poll", SYS_epoll_wait},
		{"poll", SYS_read},
		{"poll", SYS_io_uring_enter, WAIT_FOR_IO},
		{"disk", SYS_read, WAIT_UNINTERRUPTIBLE},
		{"disk", SYS_fsync},
		{"disk", SYS_execve, WAIT_FOR_IO},
		{"disk", -1, WAIT_IN_KERNEL_THREAD | WAIT_FOR_IO},
		{"lock", SYS_futex, .a = GIL_START - 1},
		{"gil", SYS_futex, .a = GIL_START},
		{"lock", SYS_futex, .a = GIL_END},
		{"lock", SYS_flock, .a = GIL_START},
		{"lock", SYS_mmap, WAIT_UNINTERRUPTIBLE},
		{"lock", SYS_futex, .b = JOIN, .c = 2},
		{"lock", SYS_futex, .b = JOIN, .c = 0x80000001},
		{"lock", SYS_futex, .b = JOIN | FUTEX_PRIVATE_FLAG, .c = 1234},
		{"child", SYS_futex, .b = JOIN, .c = 1234},
		{"child", SYS_wait4},
		{"page_fault", -1},
		{"page_fault", -1, WAIT_FOR_IO},
		{"other", -1, WAIT_STOPPED},
		{"other", SYS_read, WAIT_STOPPED},
		{"other", -1, WAIT_IN_KERNEL_THREAD},
		{"other", SYS_ioctl},
	};
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct wait_info wait = {.system_call = cases[i].call,
					 .flags = cases[i].flags,
					 .arguments = {cases[i].a, cases[i].b, cases[i].c}};
		assert_string_equal(wait_reason(&wait, wait.arguments[0] >= GIL_START &&
							       wait.arguments[0] < GIL_END),
				    cases[i].reason);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_call_its_arguments_and_the_kind_of_sleep_give_the_reason),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
