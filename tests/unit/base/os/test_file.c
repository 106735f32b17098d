/* Whole-file reads and writes. */
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/os/file.h"

static void assert_holds(int fd, const char *expected)
{
	g_autofree char *text = NULL;
	assert_int_equal(file_read_fd(fd, 100, &text, NULL), 0);
	assert_string_equal(text, expected);
	close(fd);
}

static int count_entries(const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	int n = 0;
	while (g_dir_read_name(dir))
		n++;
	return n;
}

static void a_write_replaces_the_file_and_leaves_nothing_else(void **state)
{
	struct scratch *s = *state;
	umask(022);
	assert_int_equal(file_write_atomic(s->fd, "f", "first", 5, false), 0);
	int old_fd = openat(s->fd, "f", O_RDONLY);
	assert_int_equal(file_write_atomic(s->fd, "f", "next", 4, true), 0);
	assert_holds(old_fd, "first");
	assert_holds(openat(s->fd, "f", O_RDONLY), "next");
	assert_int_equal(count_entries(s->path), 1);

	struct stat st;
	assert_int_equal(fstatat(s->fd, "f", &st, 0), 0);
	assert_int_equal(st.st_mode & 0777, 0640);
}

static void a_failed_write_leaves_no_temporary_file(void **state)
{
	struct scratch *s = *state;
	assert_int_equal(mkdirat(s->fd, "f", 0700), 0);
	assert_int_equal(file_write_atomic(s->fd, "f", "x", 1, false), -EISDIR);
	assert_int_equal(count_entries(s->path), 1);
}

static void a_read_stops_at_its_limit(void **state)
{
	struct scratch *s = *state;
	g_autofree char *data = g_strnfill(8192, 'x');
	g_autofree char *text = NULL;
	size_t size;
	assert_int_equal(file_write_atomic(s->fd, "f", data, 8192, false), 0);
	assert_int_equal(file_read(s->fd, "f", 8191, &text, &size), -EFBIG);
	assert_int_equal(file_read(s->fd, "absent", 8192, &text, &size), -ENOENT);
	assert_int_equal(file_read(s->fd, "f", 8192, &text, &size), 0);
	assert_int_equal(size, 8192);
	assert_string_equal(text, data);
}

static void a_memory_file_reads_from_its_start(void **state)
{
	assert_holds(file_from_memory("data", 4), "data");
}

static void opening_in_a_root_stays_inside_it(void **state)
{
	struct scratch *s = *state;
	assert_int_equal(mkdirat(s->fd, "root", 0700), 0);
	auto_close int root_fd = openat(s->fd, "root", O_RDONLY | O_DIRECTORY);
	assert_int_equal(file_write_atomic(s->fd, "f", "outside", 7, false), 0);
	assert_int_equal(file_write_atomic(root_fd, "f", "inside", 6, false), 0);
	assert_int_equal(symlinkat("../f", root_fd, "link"), 0);
	assert_int_equal(mkfifoat(root_fd, "fifo", 0600), 0);

	assert_holds(file_open_in_root(root_fd, "/../f"), "inside");
	assert_holds(file_open_in_root(root_fd, "/link"), "inside");
	assert_int_equal(file_open_in_root(root_fd, "/fifo"), -EBADFD);
}

static void removing_a_tree_follows_no_symlink(void **state)
{
	struct scratch *s = *state;
	assert_int_equal(mkdirat(s->fd, "tree", 0700), 0);
	assert_int_equal(symlinkat("..", s->fd, "tree/up"), 0);
	assert_int_equal(file_write_atomic(s->fd, "f", "kept", 4, false), 0);
	g_autofree char *tree = g_build_filename(s->path, "tree", NULL);
	assert_int_equal(file_remove_tree(tree), 0);
	assert_int_equal(count_entries(s->path), 1);
	assert_holds(openat(s->fd, "f", O_RDONLY), "kept");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_write_replaces_the_file_and_leaves_nothing_else),
		scratch_test(a_failed_write_leaves_no_temporary_file),
		scratch_test(a_read_stops_at_its_limit),
		cmocka_unit_test(a_memory_file_reads_from_its_start),
		scratch_test(opening_in_a_root_stays_inside_it),
		scratch_test(removing_a_tree_follows_no_symlink),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
