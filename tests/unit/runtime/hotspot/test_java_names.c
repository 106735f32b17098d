/* Java's names and lines, from the forms in which the JVM keeps them. */
#include "tests/unit/unit.h"

#include "runtime/hotspot/code/java_lines.h"
#include "runtime/hotspot/code/java_names.h"

#define TEXT(text) cursor_make(text, sizeof(text) - 1)

static void expect(char *made, const char *wanted)
{
	assert_string_equal(made, wanted);
	g_free(made);
}

static void modified_utf8_becomes_utf8(void **state)
{
	expect(java_names_decode(TEXT("gr\xc3\xb6\xc3\x9f \xe7\xb7\x9a")), "größ 線");
	expect(java_names_decode(TEXT("\xed\xa0\xb5\xed\xbb\x91")), "𝛑");
	expect(java_names_decode(TEXT("x\xc0\x80y\xed\xa0\xb5z\xe7\xb7")), "x�y�z�");
}

static void generated_classes_have_the_same_name_in_each_run(void **state)
{
	static const char *const cases[][2] = {
		{"a/B$$Lambda$12/1831932724", "a.B$$Lambda.m"},
		{"a/B$$Lambda$12/0x0000000840060840", "a.B$$Lambda.m"},
		{"a/B$$Lambda$12+0x00007f3a5c001000", "a.B$$Lambda.m"},
		{"B$$Lambda+0x800000028", "B$$Lambda.m"},
		{"java/lang/invoke/LambdaForm$MH+0x00007f3a5c001000",
		 "java.lang.invoke.LambdaForm$MH.m"},
		{"jdk/proxy2/$Proxy31", "jdk.proxy.$Proxy.m"},
		{"sun/reflect/GeneratedMethodAccessor7", "sun.reflect.GeneratedMethodAccessor.m"},
		{"a/B$1", "a.B$1.m"},
		{"a/B$Proxy2", "a.B$Proxy2.m"},
		{"a/Base6400", "a.Base6400.m"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		expect(java_names_method(cases[i][0], "m"), cases[i][1]);
}

static void a_file_is_in_the_folder_of_its_package(void **state)
{
	expect(java_names_path("com/shop/Cart$Item", "Cart.kt"), "com/shop/Cart.kt");
	expect(java_names_path("Cart", "Cart.java"), "Cart.java");
	expect(java_names_path("com/Cart/0x0000000840060840", "Cart.java"), "com/Cart.java");
	expect(java_names_path("com/Cart", "src/cart.clj"), "src/cart.clj");
	expect(java_names_path("com/Cart", ""), "");
}

static void parameters_are_written_as_in_java(void **state)
{
	expect(java_names_parameters("()V"), "()");
	expect(java_names_parameters("(J[[ZLa/B$C;)La/D;"), "(long, boolean[][], a.B$C)");
	expect(java_names_parameters("(ILjava/la"), "(int, ...)");
}

static uint32_t line_at(struct cursor table, uint8_t bias, uint32_t index)
{
	g_autoptr(GArray) lines = java_lines_decode(table, bias);
	return java_lines_find((const struct java_line *)lines->data, lines->len, index);
}

static void a_line_holds_until_the_next_bytecode_that_has_one(void **state)
{
	/* Line 100 from 0, 102 from 10, and then back: 99 from 4. */
	struct cursor tables[] = {TEXT("\xff\x00\xc8\x00\x52\xff\x0b\x05\x00"),
				  TEXT("\xff\x01\xc9\x01\x52\xff\x0c\x06\x00")};
	for (uint8_t bias = 0; bias < 2; bias++) {
		assert_int_equal(line_at(tables[bias], bias, 3), 100);
		assert_int_equal(line_at(tables[bias], bias, 4), 99);
		assert_int_equal(line_at(tables[bias], bias, 500), 102);
	}
}

static void what_follows_a_cut_in_the_table_has_no_line(void **state)
{
	assert_int_equal(line_at(TEXT("\x05\x52"), 0, 9), 5);
	assert_int_equal(line_at(TEXT("\x05\x52"), 0, 500), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(modified_utf8_becomes_utf8),
		cmocka_unit_test(generated_classes_have_the_same_name_in_each_run),
		cmocka_unit_test(a_file_is_in_the_folder_of_its_package),
		cmocka_unit_test(parameters_are_written_as_in_java),
		cmocka_unit_test(a_line_holds_until_the_next_bytecode_that_has_one),
		cmocka_unit_test(what_follows_a_cut_in_the_table_has_no_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
