/* Bytes made into text, and the rule for targets' names. */
#include "tests/unit/unit.h"

#include <glib.h>

#include "base/text/target_name.h"
#include "base/text/text.h"

static void text_is_kept_and_controls_are_not(void **state)
{
	const char *const examples[][2] = {
		{"", ""},
		{"größe<T>::関数", "größe<T>::関数"},
		{"\033[2Ja\nb\177", "?[2Ja?b?"},
		{"a\xc2\x9b", "a?"},
		{"a\xe2\x80\xa8", "a?"},
		{"a\xffz", "a\uFFFDz"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autofree char *text = text_printable(examples[i][0]);
		assert_string_equal(text, examples[i][1]);
	}
}

static void any_bytes_become_printable(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(3);
	for (int i = 0; i < 2000; i++) {
		char bytes[16] = {0};
		for (size_t j = 0; j < sizeof(bytes) - 1; j++)
			bytes[j] = (char)g_rand_int_range(rand, 1, 256);
		g_autofree char *text = text_printable(bytes);
		assert_true(g_utf8_validate(text, -1, NULL));
		for (const char *at = text; *at; at = g_utf8_next_char(at))
			assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
	}
}

static void a_name_cannot_leave_its_folder_or_pass_for_a_flag(void **state)
{
	const char *const bad[] = {"", ".", "..", "a/b", "-x", "a b", "a\n", "é"};
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_false(target_name_valid(bad[i]));
	assert_true(target_name_valid("postgresql@15-main.service"));

	g_autofree char *name = g_strnfill(TARGET_NAME_MAX + 1, 'a');
	assert_false(target_name_valid(name));
	assert_true(target_name_valid(name + 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_is_kept_and_controls_are_not),
		cmocka_unit_test(any_bytes_become_printable),
		cmocka_unit_test(a_name_cannot_leave_its_folder_or_pass_for_a_flag),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
