/* What a process can still do once it is confined as profd-query is. */
#include <fcntl.h>
#include <linux/landlock.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "query/query_sandbox.h"
#include "tests/unit/unit.h"

static bool reads_only_beneath(int fd)
{
	return openat(fd, "inside", O_RDONLY) >= 0 && openat(fd, "../outside", O_RDONLY) < 0 &&
	       openat(fd, "link", O_RDONLY) < 0 && openat(AT_FDCWD, "/etc/passwd", O_RDONLY) < 0;
}

static bool changes_nothing(int fd)
{
	return openat(fd, "inside", O_WRONLY) < 0 && openat(fd, "new", O_CREAT, 0600) < 0 &&
	       unlinkat(fd, "inside", 0) < 0 && socket(AF_UNIX, SOCK_STREAM, 0) < 0 &&
	       kill(getppid(), 0) < 0 && execl("/bin/false", "false", (char *)NULL) < 0;
}

static void assert_confined(const struct scratch *scratch, bool (*holds)(int fd))
{
	assert_int_equal(mkdirat(scratch->fd, "root", 0700), 0);
	auto_close int fd = openat(scratch->fd, "root", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	assert_int_equal(file_write_atomic(scratch->fd, "outside", "x", 1, false), 0);
	assert_int_equal(file_write_atomic(fd, "inside", "x", 1, false), 0);
	assert_int_equal(symlinkat("../outside", fd, "link"), 0);
	pid_t pid = fork();
	if (pid == 0)
		_exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || confine(fd, 1) < 0 ||
		      !holds(fd));
	int status;
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void it_reads_nothing_outside_its_folders(void **state)
{
	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 0) {
		print_message("This kernel has no Landlock.\n");
		skip();
	}
	assert_confined(*state, reads_only_beneath);
}

static void it_changes_nothing_and_reaches_nobody(void **state)
{
	assert_confined(*state, changes_nothing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(it_reads_nothing_outside_its_folders),
		scratch_test(it_changes_nothing_and_reaches_nobody),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
