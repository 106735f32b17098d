#include "tests/unit/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "track/files/stall.h"

/* A child that ends when the descriptor is closed. */
static pid_t start_stuck(int *ret_fd)
{
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	pid_t pid = fork();
	if (pid == 0) {
		dup2(ends[0], STDIN_FILENO);
		close_range(3, ~0u, 0);
		_exit((int)read(STDIN_FILENO, &(char){0}, 1));
	}
	close(ends[0]);
	*ret_fd = ends[1];
	return pid;
}

static void let_go(pid_t pid, int fd)
{
	close(fd);
	assert_int_equal(waitid(P_PID, pid, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
}

static void one_file_bars_itself_and_several_their_mount_until_they_answer(void **state)
{
	pid_t pids[STALL_MAX_IN_GROUP];
	int fds[STALL_MAX_IN_GROUP];
	const struct stall_place beside = {7, 0, 100}, elsewhere = {8, 0, 1};
	for (unsigned i = 0; i < STALL_MAX_IN_GROUP; i++) {
		assert_false(stall_bars(&beside));
		struct stall_place place = {7, 0, i};
		pids[i] = start_stuck(&fds[i]);
		stall_add(&place, pids[i]);
		assert_true(stall_any() && stall_bars(&place));
	}
	assert_true(stall_bars(&beside));
	assert_false(stall_bars(&elsewhere));

	for (unsigned i = 0; i < STALL_MAX_IN_GROUP; i++) {
		assert_true(stall_any());
		let_go(pids[i], fds[i]);
	}
	assert_false(stall_any() || stall_bars(&beside));
	assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void a_path_is_stuck_in_the_last_folder_that_can_be_reached(void **state)
{
	const struct scratch *s = *state;
	struct stat st;
	assert_int_equal(mkdirat(s->fd, "a", 0700), 0);
	assert_int_equal(fstatat(s->fd, "a", &st, 0), 0);
	struct stall_place one = stall_place_of_path(s->fd, "a/b/c", 0);
	struct stall_place below = stall_place_of_path(s->fd, "a/b/d/e", 0);
	struct stall_place beside = stall_place_of_path(s->fd, "a/f", 0);
	assert_int_equal(one.folder, st.st_ino);
	assert_memory_equal(&one, &below, sizeof(one));
	assert_true(one.folder == beside.folder && one.item != beside.item);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_file_bars_itself_and_several_their_mount_until_they_answer),
		scratch_test(a_path_is_stuck_in_the_last_folder_that_can_be_reached),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
