#include <fcntl.h>
#include <sys/prctl.h>

#include "bpf/runtime/v8/v8_script_layout.h"
#include "runtime/v8/script/v8_text.h"
#include "tests/unit/unit.h"
#include "track/files/foreign.h"

static struct v8_lines *scan(const char *text)
{
	struct v8_lines *l = v8_lines_new(0, 100);
	assert_int_equal(v8_lines_add_utf8(l, text, strlen(text)), strlen(text));
	return l;
}

static void lines_are_counted_in_utf16_with_every_terminator(void **state)
{
	auto_free(v8_lines) l = scan("😀\na\r\nb\rc\u2028d\u2029e");
	g_autoptr(GBytes) starts = v8_lines_starts(l);
	static const uint32_t lines[] = {0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 0};
	uint32_t start;
	for (int32_t i = 0; i < (int32_t)G_N_ELEMENTS(lines); i++)
		assert_int_equal(v8_lines_find(starts, i - 1, &start), lines[i]);
}

static void only_a_closing_comment_names_the_map(void **state)
{
	g_autofree char *followed = g_strdup_printf("//# sourceMappingURL=a.map\n%0200d", 0);
	const char *const cases[][2] = {
		{"f()\n//# sourceMappingURL=a.map", "a.map"},
		{"//# sourceMappingURL=a.map\n//# sourceMappingURL=b.map\r\n//# debugId=1\n",
		 "b.map"},
		{"print(\"//# sourceMappingURL=a.map\")", ""},
		{followed, ""},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_free(v8_lines) l = scan(cases[i][0]);
		assert_string_equal(v8_lines_map_url(l) ?: "", cases[i][1]);
	}
}

static bool file_serves(const struct scratch *s, const char *content, uint32_t length)
{
	g_autofree char *path = g_build_filename(s->path, "a.js", NULL);
	assert_true(g_file_set_contents(path, content, -1, NULL));
	auto_close int fd = open(path, O_PATH | O_CLOEXEC);
	g_autoptr(GBytes) head = g_bytes_new_static("\xe9t", 2);
	struct v8_script_facts facts = {.length = length, .head = head};
	auto_free(v8_lines) l = v8_text_from_file(&facts, 100, fd);
	return l;
}

static void a_file_must_have_the_length_and_the_beginning_of_the_script(void **state)
{
	assert_true(file_serves(*state, "été", 3));
	assert_true(file_serves(*state, "\ufeffété", 3));
	assert_false(file_serves(*state, "étés", 3));
	assert_false(file_serves(*state, "ôté", 3));
	assert_false(file_serves(*state, "été\xc3", 3));
	/* Some character lies across the end of a piece. */
	g_autoptr(GString) large = g_string_new("ét");
	for (int i = 0; i < 100000; i++)
		g_string_append(large, "€");
	assert_true(file_serves(*state, large->str, 100002));
}

static void a_text_is_read_though_the_sampled_thread_has_ended(void **state)
{
	static const uint16_t map[16] = {[V8_MAP_INSTANCE_TYPE / 2] = V8_STRING_IS_NARROW};
	const uint64_t string[4] = {(uintptr_t)map + 1, 3ULL << 32, 'a' | '\n' << 8 | 'b' << 16};
	const uint64_t script[V8_SCRIPT_BYTES / 8] = {[V8_SCRIPT_SOURCE / 8] =
							      (uintptr_t)string + 1};
	g_autoptr(GBytes) head = g_bytes_new_static("a", 1);
	struct v8_script_facts facts = {
		.address = (uintptr_t)script + 1, .length = 3, .head = head};
	/* Yama would keep the helper, which is a child, from reading this process. */
	prctl(PR_SET_PTRACER, getpid());
	auto_free(v8_lines) l =
		v8_text_from_memory(&facts, 9, &(struct inspected){getpid(), INT_MAX});
	assert_non_null(l);
	assert_int_equal(l->starts->len, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_counted_in_utf16_with_every_terminator),
		cmocka_unit_test(only_a_closing_comment_names_the_map),
		cmocka_unit_test(a_text_is_read_though_the_sampled_thread_has_ended),
		scratch_test(a_file_must_have_the_length_and_the_beginning_of_the_script),
	};
	int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
	foreign_stop();
	return n_failed;
}
