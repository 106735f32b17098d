/* Symbols as compilers write them, and symbols that are made to hurt. */
#include <glib.h>
#include <string.h>

#include "query/model/demangle.h"
#include "tests/unit/unit.h"

static void assert_name(const char *symbol, const char *expected)
{
	g_autofree char *whole = symbol_strip_clone(symbol);
	g_autofree char *name = demangle(whole);
	assert_string_equal(name, expected);
}

static void cxx_names_keep_their_scopes_and_template_arguments(void **state)
{
	assert_name("_ZN6shapes3BoxIiE4areaEi", "shapes::Box<int>::area");
	assert_name("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
	assert_name("_ZZ4mainENKUliiE_clEii", "main::{lambda(int, int)#1}::operator()");
	assert_name("_Z3maxIdET_S0_S0_", "max<double>");
	assert_name("_ZN1AD2Ev", "A::~A");
	assert_name("_Z4nameB5cxx11v", "name");
	assert_name("_Znwm@plt", "operator new@plt");
}

static void both_rust_manglings_lose_their_hashes(void **state)
{
	assert_name("_ZN4work5gears4spin17h0123456789abcdefE", "work::gears::spin");
	assert_name("_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
		    "<&T as core::fmt::Debug>::fmt");
	assert_name("_RNvNtCs1234_4work5gears4spin", "work::gears::spin");
	assert_name("_RINvCs1234_4work4spinmEB2_", "work::spin::<u32>");
	assert_name("_RNCNvCs1234_4work4main0B3_", "work::main::{closure#0}");
}

static void a_copy_that_the_compiler_made_has_its_originals_name(void **state)
{
	assert_name("hash.constprop.0.isra.0", "hash");
	assert_name("_ZN6shapes3BoxIiE4areaEi.part.0.cold", "shapes::Box<int>::area");
	assert_name("_ZN4work4spin17h0123456789abcdefE.llvm.123", "work::spin");
	assert_name("_RNvCs1234_4work4spin.llvm.123", "work::spin");
	assert_name("hash.colder", "hash.colder");
}

static void other_symbols_stay_as_they_are_but_printable(void **state)
{
	assert_name("f", "f"); /* Which as a C++ type is "float". */
	assert_name("_Z9cut", "_Z9cut");
	assert_name("_Run", "_Run");
	assert_name("_Z3a\033\nv", "a??");
	assert_name("a\xff", "a\xef\xbf\xbd");
}

static void a_long_template_name_is_whole(void **state)
{
	g_autoptr(GString) symbol = g_string_new("_Z1fI");
	g_autoptr(GString) name = g_string_new("f<");
	for (int i = 0; i < 200; i++) {
		g_string_append_printf(symbol, "7Type%03d", i);
		g_string_append_printf(name, "%sType%03d", i ? ", " : "", i);
	}
	assert_name(g_string_append(symbol, "Evv")->str, g_string_append(name, ">")->str);
}

static void assert_bounded(const char *symbol)
{
	g_autofree char *name = demangle(symbol);
	assert_in_range(strlen(name), 1, NAME_MAX_BYTES);
}

/* Each argument names the one before it twice. */
static void a_name_that_doubles_with_each_back_reference_is_cut(void **state)
{
	const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	g_autoptr(GString) symbol = g_string_new("_Z1fI1AIiiE");
	for (int i = 1; i < 36; i++)
		g_string_append_printf(symbol, "S0_IS%c_S%c_E", digits[i], digits[i]);
	g_autofree char *name = demangle(g_string_append(symbol, "Evv")->str);
	assert_true(g_str_has_prefix(name, "f<A<int, int>, A<A<int, int>, A<int, int> >"));
	assert_int_equal(strlen(name), NAME_MAX_BYTES);
	assert_true(g_str_has_suffix(name, "..."));
}

static void deep_nesting_and_loops_end(void **state)
{
	const char *const shapes[][2] = {{"_Z1fI", "P"},      {"_Z1fI", "1aI"}, {"_Z", "Z"},
					 {"_Z1fIX", "nt"},    {"_Z1fI", "J"},   {"_R", "Nv"},
					 {"_RINvC1a1b", "R"}, {"_R", "I"}};
	for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
		for (size_t size = 1000; size < 70000; size *= 2) {
			g_autoptr(GString) symbol = g_string_new(shapes[i][0]);
			while (symbol->len < size)
				g_string_append(symbol, shapes[i][1]);
			assert_bounded(g_string_append(symbol, "iEvv")->str);
		}
	assert_bounded("_RNvB_1a");
	assert_bounded("_RINvC1a1bB7_E");
	assert_bounded("_RINvC1a1bKB8_E");
	assert_bounded("_RINvC1a1bFGzzzzzzzzzz_EuE");
	assert_bounded("_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cxx_names_keep_their_scopes_and_template_arguments),
		cmocka_unit_test(both_rust_manglings_lose_their_hashes),
		cmocka_unit_test(a_copy_that_the_compiler_made_has_its_originals_name),
		cmocka_unit_test(other_symbols_stay_as_they_are_but_printable),
		cmocka_unit_test(a_long_template_name_is_whole),
		cmocka_unit_test(a_name_that_doubles_with_each_back_reference_is_cut),
		cmocka_unit_test(deep_nesting_and_loops_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
