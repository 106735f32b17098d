#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "base/os/spawn.h"

#define LIMIT 64

/* This program is its own helper: with an argument, it copies its input to its output. */
static int copy_input(void)
{
	g_autofree char *text = NULL;
	return -(file_read_fd(STDIN_FILENO, 100, &text, NULL)
			 ?: file_write_all(STDOUT_FILENO, text, strlen(text)));
}

static void a_descriptor_just_below_the_limit_reaches_the_helper(void **state)
{
	auto_close int input = file_from_memory("passed", 6);
	auto_close int output = file_from_memory("", 0);
	auto_close int highest = dup2(output, LIMIT - 1);
	struct rlimit before;
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, before.rlim_max}), 0);
	pid_t pid;
	int r = spawn_program((const char *[]){"base_test_spawn", "copy", NULL},
			      (int[]){input, highest, -1}, 3, NULL, &pid);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
	assert_int_equal(r, 0);
	assert_int_equal(waitpid(pid, NULL, 0), pid);

	char text[10] = "";
	assert_int_equal(pread(output, text, sizeof(text) - 1, 0), 6);
	assert_string_equal(text, "passed");
}

int main(int argc, char *argv[])
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_descriptor_just_below_the_limit_reaches_the_helper),
	};
	return argc > 1 ? copy_input() : cmocka_run_group_tests(tests, NULL, NULL);
}
