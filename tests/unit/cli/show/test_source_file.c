#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/machine.h"
#include "cli/show/source_file.h"
#include "tests/unit/unit.h"

#define LATER "4000000000000000000"
#define IN_TIME "'modified_by_ns': " LATER ", 'started_ns': " LATER
/* Of "text\n". */
#define MD5 "'md5': 'e1cbb0c3879af834'"

enum setting {
	PUBLIC = 1,
	OWN_USER = 2,
	THIS_MACHINE = 4,
	IN_FOLDER = 8,
};

static enum source_verdict ask(const struct scratch *s, unsigned settings, const char *fields)
{
	assert_int_equal(fchmod(s->fd, 0755), 0);
	assert_int_equal(file_write_atomic(s->fd, "a.c", "text\n", 5, false), 0);
	assert_int_equal(fchmodat(s->fd, "a.c", settings & PUBLIC ? 0644 : 0600, 0), 0);

	g_autofree char *json =
		g_strdup_printf("{'file': '%s/a.c'%s%s}", s->path, *fields ? ", " : "", fields);
	json_auto_t *cell = json_loads(g_strdelimit(json, "'", '"'), 0, NULL);
	assert_non_null(cell);
	if (settings & OWN_USER)
		json_object_set_new(cell, "uid", json_integer(getuid()));
	if (settings & THIS_MACHINE)
		json_object_set_new(cell, "machine", json_integer((json_int_t)machine_tag()));

	g_autofree char *text = NULL;
	auto_free(source_roots) roots = source_roots_new();
	enum source_verdict verdict = source_file_read(
		(char *[]){settings & IN_FOLDER ? s->path : NULL, NULL}, roots, cell, &text);
	assert_int_equal(text != NULL, verdict == SOURCE_SHOWN || verdict == SOURCE_UNCHECKED);
	return verdict;
}

static void a_user_counts_only_if_it_was_recorded_on_this_machine(void **state)
{
	assert_int_equal(ask(*state, OWN_USER | THIS_MACHINE, IN_TIME), SOURCE_SHOWN);
	assert_int_equal(ask(*state, OWN_USER, "'machine': 7, " IN_TIME), SOURCE_PRIVATE);
	assert_int_equal(ask(*state, OWN_USER, IN_TIME), SOURCE_PRIVATE);
	assert_int_equal(ask(*state, THIS_MACHINE, IN_TIME), SOURCE_PRIVATE);
	assert_int_equal(ask(*state, THIS_MACHINE, MD5), SOURCE_PRIVATE);
	assert_int_equal(ask(*state, PUBLIC, IN_TIME), SOURCE_SHOWN);
	assert_int_equal(ask(*state, IN_FOLDER, IN_TIME), SOURCE_SHOWN);
}

static void a_file_of_another_place_is_shown_only_from_a_folder(void **state)
{
	assert_int_equal(ask(*state, PUBLIC, "'elsewhere': true"), SOURCE_ELSEWHERE);
	assert_int_equal(ask(*state, IN_FOLDER, "'elsewhere': true"), SOURCE_UNCHECKED);
	assert_int_equal(ask(*state, PUBLIC, "'machine': 7, " IN_TIME), SOURCE_ELSEWHERE);
	assert_int_equal(ask(*state, PUBLIC, "'elsewhere': true, " MD5), SOURCE_SHOWN);
	assert_int_equal(ask(*state, PUBLIC, "'machine': 7, " MD5), SOURCE_SHOWN);
}

static void every_check_that_the_cell_has_must_pass(void **state)
{
	assert_int_equal(ask(*state, PUBLIC, "'md5': 'e1cbb0c3879af835', " IN_TIME),
			 SOURCE_CHANGED);
	assert_int_equal(ask(*state, PUBLIC, MD5 ", 'modified_by_ns': 1, 'started_ns': " LATER),
			 SOURCE_CHANGED);
	const char *inode_is_newer = "'modified_by_ns': " LATER ", 'started_ns': 1";
	assert_int_equal(ask(*state, PUBLIC, inode_is_newer), SOURCE_CHANGED);
	assert_int_equal(ask(*state, IN_FOLDER, inode_is_newer), SOURCE_UNCHECKED);
	assert_int_equal(ask(*state, PUBLIC, "'rough': true, " IN_TIME), SOURCE_UNCHECKED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_user_counts_only_if_it_was_recorded_on_this_machine),
		scratch_test(a_file_of_another_place_is_shown_only_from_a_folder),
		scratch_test(every_check_that_the_cell_has_must_pass),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
