#include "tests/unit/unit.h"

#include <glib.h>

#include "base/text/text.h"
#include "store/slot/labels.h"

static void keys_are_sorted_and_empty_values_left_out(void **state)
{
	struct label labels[] = {{"service", "a/b c"}, {"pod", ""}, {"image", "x:1"}, {"n", NULL}};
	g_autofree char *text = labels_encode(labels, G_N_ELEMENTS(labels));
	assert_string_equal(text, "image=x:1&service=a/b%20c");
	assert_null(labels_get(text, "pod"));
	assert_null(labels_get(text, "serv"));
	assert_null(labels_get("", "service"));
}

static void any_bytes_come_back_as_text_and_forge_no_other_label(void **state)
{
	static const char *const pieces[] = {"&", "=", "pod", "%", "00", "\033", "\xff", "é", "+"};
	g_autoptr(GRand) rand = g_rand_new_with_seed(18);
	for (int round = 0; round < 2000; round++) {
		g_autoptr(GString) name = g_string_new(NULL);
		for (int n = g_rand_int_range(rand, 1, 12); n; n--)
			g_string_append(name, pieces[g_rand_int(rand) % G_N_ELEMENTS(pieces)]);
		g_autofree char *text = labels_encode(&(struct label){"service", name->str}, 1);
		g_autofree char *back = labels_get(text, "service");
		g_autofree char *printable = text_printable(name->str);
		assert_string_equal(back, printable);
		assert_null(labels_get(text, "pod"));
	}
}

static void long_names_are_cut_and_stay_apart(void **state)
{
	char *names[2];
	for (int i = 0; i < 2; i++) {
		g_autoptr(GString) name = g_string_new("x");
		while (name->len < 1000)
			g_string_append(name, "é");
		g_string_append_c(name, (char)('a' + i));
		g_autofree char *text = labels_encode(&(struct label){"service", name->str}, 1);
		names[i] = labels_get(text, "service");
		assert_in_range(strlen(names[i]), LABEL_MAX_BYTES - 3, LABEL_MAX_BYTES);
		assert_null(strstr(names[i], "\xef\xbf\xbd"));
	}
	assert_string_not_equal(names[0], names[1]);
	g_free(names[0]);
	g_free(names[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_sorted_and_empty_values_left_out),
		cmocka_unit_test(any_bytes_come_back_as_text_and_forge_no_other_label),
		cmocka_unit_test(long_names_are_cut_and_stay_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
