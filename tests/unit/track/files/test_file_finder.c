#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "tests/unit/simulated_time.h"
#include "track/files/file_finder.h"
#include "track/files/recent_files.h"

#define CONTENT "\177ELF and so on"
#define YEAR_NS (365 * 24 * 3600 * (int64_t)NSEC_PER_SEC)

static int64_t now_wall_ns(void)
{
	return (int64_t)clock_ns(CLOCK_REALTIME);
}

/* Maps a new file into this process. */
static struct wanted_file map_new(const char *path)
{
	assert_true(g_file_set_contents(path, CONTENT, -1, NULL));
	auto_close int fd = open(path, O_RDONLY);
	struct stat st;
	assert_int_equal(fstat(fd, &st), 0);
	uintptr_t start = (uintptr_t)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	return (struct wanted_file){start, start + getpagesize(), st.st_ino, path, now_wall_ns()};
}

/* Returns the size of the file that was found, or the error. */
static int find(struct wanted_file wanted)
{
	struct file_finder finder = file_finder_start(getpid(), 0, &(struct ancestors){0});
	auto_close int root_fd = -1;
	auto_close int fd = file_finder_open(&finder, &wanted, &root_fd);
	file_finder_end(&finder);
	if (fd < 0)
		return fd;
	struct stat st;
	assert_int_equal(fstat(fd, &st), 0);
	assert_int_equal(st.st_ino, wanted.inode);
	assert_true(finder.found.is_elf && finder.found.st.st_size == st.st_size);
	return (int)st.st_size;
}

static void a_file_of_a_remote_file_system_is_not_remembered(void **state)
{
	const struct scratch *scratch = *state;
	g_autofree char *path = g_build_filename(scratch->path, "remote", NULL);
	assert_true(g_file_set_contents(path, CONTENT, -1, NULL));
	struct foreign_info info = {.is_elf = true}, found;
	assert_int_equal(stat(path, &info.st), 0);
	recent_files_add(1, &info);
	assert_int_equal(recent_files_open(scratch->fd, "remote", 1, &found), -ENOENT);

	info.is_local = true;
	recent_files_add(1, &info);
	auto_close int fd = recent_files_open(scratch->fd, "remote", 1, &found);
	assert_true(fd >= 0);
}

/* This ends the helpers for good, so it comes last. -ECANCELED then means that one was asked. */
static void only_a_fresh_mapping_of_an_unchanged_recent_file_needs_no_helper(void **state)
{
	const struct scratch *scratch = *state;
	const int size = sizeof(CONTENT) - 1;
	simulated.wall_offset_ns = g_get_real_time() * (int64_t)NSEC_PER_USEC + YEAR_NS;
	g_autofree char *kept_path = g_build_filename(scratch->path, "kept", NULL);
	g_autofree char *rewritten_path = g_build_filename(scratch->path, "rewritten", NULL);
	g_autofree char *replaced_path = g_build_filename(scratch->path, "replaced", NULL);
	struct wanted_file kept = map_new(kept_path), rewritten = map_new(rewritten_path),
			   replaced = map_new(replaced_path);
	assert_int_equal(find(kept), size);
	assert_int_equal(find(rewritten), size);
	assert_int_equal(find(replaced), size);
	foreign_stop();

	assert_int_equal(find(kept), size);
	assert_int_equal(truncate(rewritten_path, size - 1), 0);
	assert_int_equal(find(rewritten), -ECANCELED);
	assert_true(g_file_set_contents(replaced_path, CONTENT, -1, NULL));
	assert_int_equal(find(replaced), -ECANCELED);

	struct wanted_file old = kept;
	old.mapped_wall_ns -= 2 * (int64_t)NSEC_PER_SEC;
	assert_int_equal(find(old), -ECANCELED);
	old.mapped_wall_ns = INT64_MAX;
	assert_int_equal(find(old), -ECANCELED);

	/* A mapping from before the file's last change. */
	simulated.wall_offset_ns -= 2 * YEAR_NS;
	old.mapped_wall_ns = now_wall_ns();
	assert_int_equal(find(old), -ECANCELED);
	simulated.wall_offset_ns += 2 * YEAR_NS;

	assert_int_equal(find(kept), size);
	pass(NSEC_PER_SEC);
	kept.mapped_wall_ns = now_wall_ns();
	assert_int_equal(find(kept), -ECANCELED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_file_of_a_remote_file_system_is_not_remembered),
		scratch_test(only_a_fresh_mapping_of_an_unchanged_recent_file_needs_no_helper),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
