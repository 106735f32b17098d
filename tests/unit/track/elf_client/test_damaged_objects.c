/* A damaged object costs its own names at most, and leaves a symbol file that can be read. */
#include <fcntl.h>
#include <sys/eventfd.h>

#include "tests/unit/track/naming.h"

static void assert_readable(void **state, const char *file)
{
	auto_free(symbols) s = naming_read(*state, file);
	struct symbols_location at;
	for (uint64_t offset = 0; offset < 0x2000; offset += 7)
		assert_int_equal(symbols_lookup(s, offset, &at), 0);
	assert_string_equal(symbols_info(s)->path + 1, file);
}

static void a_file_that_is_not_elf_gets_no_names(void **state)
{
	shell("echo text >script; : >empty");
	assert_readable(state, "script");
	assert_readable(state, "empty");
}

static void cut_and_scrambled_objects_leave_their_neighbour_alone(void **state)
{
	shell("build app -g");
	struct object_id neighbour = naming_save(*state, "app");
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int i = 0; i < 60; i++) {
		g_autofree char *bytes = NULL;
		size_t size;
		assert_true(g_file_get_contents("app", &bytes, &size, NULL));
		if (i % 4 == 0)
			size = g_rand_int_range(random, 1, (int)size);
		for (int n = 0; n < 5 * i; n++)
			bytes[g_rand_int_range(random, 0, (int)size)] = (char)g_rand_int(random);
		g_autofree char *name = g_strdup_printf("damaged-%d", i);
		assert_true(g_file_set_contents_full(name, bytes, (ssize_t)size, 0, 0600, NULL));
		assert_readable(state, name);
	}
	shell("[[ $(ls -A symbols | wc -l) == 61 ]]");
	auto_free(symbols) s = naming_load(*state, &neighbour);
	assert_agrees_with_llvm(s, "app");
}

static void a_damaged_section_leaves_the_other_names(void **state)
{
	const char *const sections[] = {".debug_info", ".debug_abbrev", ".debug_line",
					".debug_str"};
	shell("build full -g; printf '\\377%%.0s' {1..300} >junk");
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		shell("objcopy --update-section %s=junk --add-section .gnu_debugdata=junk full app",
		      sections[i]);
		auto_free(symbols) s = naming_read(*state, "app");
		assert_string_equal(name_at(s, "full", "outer"), "outer");
	}
}

static void mini_debug_info_past_the_limit_is_left_out(void **state)
{
	shell("build full; head -c 257M /dev/zero | xz -0 >zeros.xz\n"
	      "objcopy --add-section .gnu_debugdata=zeros.xz full app");
	auto_free(symbols) s = naming_read(*state, "app");
	assert_string_equal(name_at(s, "full", "outer"), "outer");
}

static void a_cancelled_job_leaves_no_file(void **state)
{
	struct naming *n = *state;
	shell("build app");
	auto_close int cancel_fd = n->options.cancel_fd = eventfd(1, EFD_CLOEXEC);
	auto_close int fd = open("app", O_RDONLY | O_CLOEXEC);
	struct elf_source source = {.fd = fd, .root_fd = -1, .path = "/app"};
	assert_int_equal(
		elf_job_symbols(&n->options, &source, n->symbols_fd, &(struct object_id){0}),
		-ECANCELED);
	shell("rmdir symbols");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		naming_test(a_file_that_is_not_elf_gets_no_names),
		naming_test(cut_and_scrambled_objects_leave_their_neighbour_alone),
		naming_test(a_damaged_section_leaves_the_other_names),
		naming_test(mini_debug_info_past_the_limit_is_left_out),
		naming_test(a_cancelled_job_leaves_no_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
