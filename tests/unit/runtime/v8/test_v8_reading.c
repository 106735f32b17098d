/* Which files are read for a script whose process has gone. This process stands for its parent. */
#include <fcntl.h>

#include "runtime/v8/script/v8_reading.h"
#include "tests/unit/unit.h"
#include "track/files/file_finder.h"

#define TEXT "Linux\n"

static struct v8_user root_beneath(const char *folder)
{
	auto_close int fd = open(folder, O_PATH | O_CLOEXEC);
	return (struct v8_user){.reads_all = true, .root = stall_place_of_files(&fd, 1)};
}

static bool is_read(char *path, struct v8_user user)
{
	struct file_finder finder = {.places[FIND_IN_ANCESTORS].pid = getpid()};
	struct inspected process = {.root_fd = -1, .start_wall_ns = INT64_MAX, .finder = &finder};
	g_autoptr(GBytes) head = g_bytes_new_static(TEXT, 2);
	struct v8_script_facts facts = {path, .length = strlen(TEXT), .head = head};
	struct v8_reading r = {&facts, 4096, .is_gone = true, .map_fd = -1};
	v8_reading_gather(&r, &process, &user);
	bool has_lines = r.listing.starts;
	v8_reading_clear(&r);
	return has_lines;
}

static void rights_do_not_reach_beyond_the_root_that_the_process_had(void **state)
{
	const struct scratch *s = *state;
	g_autofree char *path = g_build_filename(s->path, "a.js", NULL);
	assert_true(g_file_set_contents_full(path, TEXT, -1, 0, 0600, NULL));
	assert_true(is_read(path, root_beneath("/")));
	assert_false(is_read(path, root_beneath(s->path)));
}

static void a_file_of_the_kernel_is_not_read(void **state)
{
	assert_false(is_read((char[]){"/proc/sys/kernel/ostype"}, root_beneath("/")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(rights_do_not_reach_beyond_the_root_that_the_process_had),
		cmocka_unit_test(a_file_of_the_kernel_is_not_read),
	};
	int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
	foreign_stop();
	return n_failed;
}
