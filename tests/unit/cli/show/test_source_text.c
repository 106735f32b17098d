#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "cli/show/source_text.h"
#include "tests/unit/unit.h"

static void put(const struct scratch *s, const char *name, const char *text)
{
	assert_int_equal(file_write_atomic(s->fd, name, text, strlen(text), false), 0);
}

static void assert_line(const struct scratch *s, const char *file, int64_t line,
			const char *expected)
{
	struct source_text *sources = source_text_new(g_strdupv((char *[]){s->path, NULL}));
	json_auto_t *cell = json_pack("{ss sI}", "file", file, "line", (json_int_t)line);
	g_autofree char *text = source_text_line(sources, cell);
	source_text_free(sources);
	assert_string_equal(text, expected);
}

static void a_line_comes_trimmed_and_printable(void **state)
{
	put(*state, "a.c", "one\r\n\t  two();\t/* \033[2J */ \n\nlast");
	assert_line(*state, "a.c", 1, "one");
	assert_line(*state, "a.c", 2, "two(); /* ?[2J */");
	assert_line(*state, "a.c", 3, "");
	assert_line(*state, "a.c", 4, "last");
	assert_line(*state, "a.c", 5, "");
	assert_line(*state, "a.c", 0, "");
}

static void the_longest_tail_of_a_path_is_found_in_a_folder(void **state)
{
	const struct scratch *s = *state;
	assert_int_equal(mkdirat(s->fd, "db", 0755), 0);
	put(s, "a.c", "deep");
	assert_int_equal(renameat(s->fd, "a.c", s->fd, "db/a.c"), 0);
	put(s, "a.c", "shallow");
	assert_line(s, "/nonexistent/src/db/a.c", 1, "deep");
	assert_line(s, "/nonexistent/src/a.c", 1, "shallow");
	assert_line(s, "/nonexistent/src/b.c", 1, "");
}

static void only_text_files_of_a_bounded_size_are_read(void **state)
{
	const struct scratch *s = *state;
	assert_int_equal(mkfifoat(s->fd, "fifo.c", 0600), 0);
	assert_int_equal(mkdirat(s->fd, "folder.c", 0755), 0);
	assert_int_equal(file_write_atomic(s->fd, "binary.c", "a\n\0b", 4, false), 0);
	put(s, "huge.c", "a\n");
	auto_close int fd = openat(s->fd, "huge.c", O_WRONLY | O_CLOEXEC);
	assert_int_equal(ftruncate(fd, INT64_C(1) << 32), 0);

	static const char *const files[] = {"fifo.c", "folder.c", "binary.c", "huge.c",
					    "/proc/self/status"};
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		assert_line(s, files[i], 1, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_line_comes_trimmed_and_printable),
		scratch_test(the_longest_tail_of_a_path_is_found_in_a_folder),
		scratch_test(only_text_files_of_a_bounded_size_are_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
