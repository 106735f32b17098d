/* Where functions start and end, in code that has neither symbols nor unwind rules. */
#include <fcntl.h>
#include <stdio.h>

#include "elf/file/elf_file.h"
#include "elf/unwind/functions.h"
#include "tests/unit/elf/tracee.h"
#include "tests/unit/unit.h"

static void a_function_that_moves_its_stack_is_one_function(void **state)
{
	const struct scratch *scratch = *state;
	tracee_build(scratch->path,
		     "gcc -o program $SOURCES/moved_stacks.S; "
		     "nm -n program | grep -A1 as_in_qhasm | cut -c1-16 >extent; strip program");
	g_autofree char *extent_path = g_build_filename(scratch->path, "extent", NULL);
	g_autofree char *path = g_build_filename(scratch->path, "program", NULL), *extent = NULL;
	uint64_t start, end, found_end = 0;
	assert_true(g_file_get_contents(extent_path, &extent, NULL, NULL));
	assert_int_equal(sscanf(extent, "%lx %lx", &start, &end), 2);

	elf_version(EV_CURRENT);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	g_autoptr(Elf) elf = elf_file_open(fd);
	g_autoptr(GArray) functions = unwind_functions(elf, NULL);
	for (size_t i = 0; i < functions->len; i++)
		if (g_array_index(functions, struct unwind_function, i).start == start)
			found_end = g_array_index(functions, struct unwind_function, i).end;
	assert_int_equal(found_end, end);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_function_that_moves_its_stack_is_one_function,
						scratch_setup, scratch_teardown),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
