/* Reading /proc: the text of a maps file, and real processes. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "tests/unit/unit.h"
#include "track/files/proc.h"

static const char maps_text[] =
	"00400000-00401000 r--p 00000000 fe:00 12       /box/bin/app\n"
	"00401000-00405000 r-xp 00001000 fe:00 12       /box/bin/app\n"
	"7f0000000000-7f0000001000 r-xp 0002a000 103:02 8589934593   /boxer/a b\\012c (deleted)\n"
	"7f0000002000-7f0000003000 rwxp 00000000 00:00 0 \n"
	"7ffc00000000-7ffc00002000 r-xp 00000000 00:00 0                  [vdso]\n";

static void maps_give_the_code_with_paths_as_the_process_sees_them(void **state)
{
	const struct proc_map expected[] = {
		{0x401000, 0x405000, 0x1000, 12, "/bin/app"},
		{0x7f0000000000, 0x7f0000001000, 0x2a000, 8589934593, "/boxer/a b\nc (deleted)"},
		{0x7f0000002000, 0x7f0000003000, 0, 0, ""},
		{0x7ffc00000000, 0x7ffc00002000, 0, 0, "[vdso]"},
	};
	g_autofree char *text = g_strdup(maps_text);
	g_autoptr(GArray) maps = proc_parse_maps(text, "/box");
	assert_int_equal(maps->len, G_N_ELEMENTS(expected));
	for (guint i = 0; i < maps->len; i++) {
		const struct proc_map *map = &g_array_index(maps, struct proc_map, i);
		assert_memory_equal(map, &expected[i], offsetof(struct proc_map, path));
		assert_string_equal(map->path, expected[i].path);
	}
}

static void maps_that_are_cut_short_give_the_lines_before(void **state)
{
	guint n_before = 0;
	for (size_t size = 0; size < sizeof(maps_text); size++) {
		g_autofree char *text = g_strndup(maps_text, size);
		g_autoptr(GArray) maps = proc_parse_maps(text, "/");
		assert_in_range(maps->len, n_before, n_before + 1);
		n_before = maps->len;
	}
	assert_int_equal(n_before, 4);
}

static bool maps_this_code(int proc_fd)
{
	g_autoptr(GArray) maps = NULL;
	if (proc_read_maps(proc_fd, &maps) < 0)
		return false;
	for (guint i = 0; i < maps->len; i++) {
		const struct proc_map *map = &g_array_index(maps, struct proc_map, i);
		if ((uintptr_t)maps_this_code - map->start < map->end - map->start)
			return g_str_has_suffix(map->path, "test_proc");
	}
	return false;
}

static void *outlive(void *unused)
{
	pause();
	return NULL;
}

static void a_process_is_read_through_any_thread_that_is_left(void **state)
{
	pid_t child = fork();
	if (child == 0) {
		pthread_create(&(pthread_t){0}, NULL, outlive, NULL);
		pthread_exit(NULL);
	}
	auto_close int first_fd = proc_open(child);
	while (maps_this_code(first_fd))
		g_usleep(1000);

	auto_close int living_fd = proc_open_living(child, 0);
	bool found = maps_this_code(living_fd);
	kill(child, SIGKILL);
	assert_int_equal(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
	assert_true(found);
	assert_int_equal(proc_open_living(child, 0), -ESRCH);
	waitpid(child, NULL, 0);
}

static void our_own_identity_is_read(void **state)
{
	auto_close int fd = proc_open(getpid());
	struct proc_identity identity;
	assert_int_equal(proc_read_identity(fd, &identity), 0);
	assert_int_equal(identity.inner_pid, getpid());
	assert_int_equal(identity.uid, geteuid());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_give_the_code_with_paths_as_the_process_sees_them),
		cmocka_unit_test(maps_that_are_cut_short_give_the_lines_before),
		cmocka_unit_test(a_process_is_read_through_any_thread_that_is_left),
		cmocka_unit_test(our_own_identity_is_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
