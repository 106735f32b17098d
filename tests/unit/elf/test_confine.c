/* What a process can still do once it is confined as profd-elf is. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "elf/elf_sandbox.h"
#include "tests/unit/unit.h"

#define MAX_OUTPUT_BYTES 10

static bool is_refused(long result)
{
	return result < 0 && errno == EPERM;
}

static bool cannot_open(int dir_fd, int fd)
{
	return is_refused(openat(dir_fd, "file", O_RDONLY)) &&
	       is_refused(openat(dir_fd, "new", O_WRONLY | O_CREAT, 0600));
}

static bool cannot_change_folders(int dir_fd, int fd)
{
	return is_refused(unlinkat(dir_fd, "file", 0)) && is_refused(mkdirat(dir_fd, "new", 0700));
}

static bool cannot_make_sockets_or_processes(int dir_fd, int fd)
{
	return is_refused(socket(AF_UNIX, SOCK_STREAM, 0)) && is_refused(_Fork()) &&
	       is_refused(kill(getpid(), 0)) &&
	       is_refused(execl("/bin/false", "false", (char *)NULL));
}

static bool can_write_up_to_the_limit(int dir_fd, int fd)
{
	return file_write_all(fd, "0123456789", MAX_OUTPUT_BYTES) == 0 &&
	       file_write_all(fd, "x", 1) == -EFBIG;
}

static void assert_confined(void **state, bool (*holds)(int dir_fd, int fd))
{
	const struct scratch *scratch = *state;
	auto_close int fd = openat(scratch->fd, "file", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_true(fd >= 0);
	pid_t pid = fork();
	if (pid == 0)
		_exit(confine(1 << 30, 10, MAX_OUTPUT_BYTES) == 0 && holds(scratch->fd, fd) ? 0
											    : 1);
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void only_open_descriptors_can_be_used(void **state)
{
	assert_confined(state, cannot_open);
	assert_confined(state, cannot_change_folders);
	assert_confined(state, cannot_make_sockets_or_processes);
}

static void output_is_bounded(void **state)
{
	assert_confined(state, can_write_up_to_the_limit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(only_open_descriptors_can_be_used),
		scratch_test(output_is_bounded),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
