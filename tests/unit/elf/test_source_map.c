#include <errno.h>
#include <string.h>

#include "elf/source_map.h"
#include "store/symbols/source_table.h"
#include "tests/unit/unit.h"

/* The script has three lines of this length. */
#define WIDTH 20
#define MAP(rest) "{'version':3,'names':['price']," rest "}"
#define ONE_SOURCE(mappings) MAP("'sources':['a.ts'],'mappings':'" mappings "'")

static int convert(const char *map, const char *file, size_t max_bytes, GBytes **ret)
{
	static const uint32_t lines[] = {0, WIDTH, 2 * WIDTH, 3 * WIDTH};
	g_autoptr(GBytes) starts = g_bytes_new_static(lines, sizeof(lines));
	g_autoptr(GBytes) text =
		g_bytes_new_take(g_strdelimit(g_strdup(map), "'", '"'), strlen(map));
	return source_map_convert(text, starts, "/app/out", file, max_bytes, ret);
}

static void expect(const char *map, uint32_t position, const char *file, uint32_t line)
{
	g_autoptr(GBytes) table = NULL;
	assert_int_equal(convert(map, "", 4096, &table), 0);
	assert_true(source_table_is_valid(table));
	const char *found = "";
	assert_int_equal(source_table_find_line(g_bytes_get_data(table, NULL),
						position / WIDTH * WIDTH, position, &found),
			 line);
	assert_string_equal(found, file);
}

static void a_segment_ends_at_the_next_one_or_with_its_line(void **state)
{
	const char *map = ONE_SOURCE("EAAA,IAgBA,E;;AADA");
	expect(map, 1, "", 0);
	expect(map, 5, "/app/out/a.ts", 1);
	expect(map, 6, "/app/out/a.ts", 17);
	expect(map, 8, "", 0);
	expect(map, 2 * WIDTH + 3, "/app/out/a.ts", 16);
	expect(ONE_SOURCE("AAAA"), WIDTH, "", 0);
}

static void sources_become_paths(void **state)
{
	static const char *const cases[][3] = {
		{"", "../src/a.ts", "/app/src/a.ts"},
		{"../lib", "a.ts", "/app/lib/a.ts"},
		{"/build/", "a.ts", "/build/a.ts"},
		{"lib", "/x/a.ts", "/x/a.ts"},
		{"", "file:///x/a%20b.ts", "/x/a b.ts"},
		{"", "webpack://@shop/web/./src/a.ts", "src/a.ts"},
		{"webpack:///", "src/a.ts", "src/a.ts"},
		{"", "https://example.org/a.ts", "https://example.org/a.ts"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *map =
			g_strdup_printf(MAP("'sourceRoot':'%s','sources':['%s'],'mappings':'AAAA'"),
					cases[i][0], cases[i][1]);
		expect(map, 0, cases[i][2], 1);
	}
}

static void a_section_shifts_only_the_columns_of_its_first_line(void **state)
{
	const char *map = MAP("'sections':[{'offset':{'line':0,'column':0},'map':" ONE_SOURCE(
		"AAAA") "},"
			"{'offset':{'line':0,'column':10},'map':" MAP(
				"'sources':['b.ts'],'mappings':'EAAA;AACA'") "}]");
	expect(map, 9, "/app/out/a.ts", 1);
	expect(map, 11, "", 0);
	expect(map, 12, "/app/out/b.ts", 1);
	expect(map, WIDTH, "/app/out/b.ts", 2);
}

static void names_are_dropped_before_lines_are(void **state)
{
	const char *map = ONE_SOURCE("AAAA,EAAAA");
	g_autoptr(GBytes) whole = NULL;
	g_autoptr(GBytes) lean = NULL;
	assert_int_equal(convert(map, "", 4096, &whole), 0);
	assert_string_equal(source_table_find_name(g_bytes_get_data(whole, NULL), 2), "price");
	assert_null(source_table_find_name(g_bytes_get_data(whole, NULL), 3));
	assert_int_equal(convert(map, "", g_bytes_get_size(whole) - 1, &lean), 0);
	assert_null(source_table_find_name(g_bytes_get_data(lean, NULL), 2));
	assert_int_equal(convert(map, "", g_bytes_get_size(lean) - 1, &lean), -EFBIG);
}

static void a_map_that_is_broken_or_for_another_script_is_refused(void **state)
{
	static const char *const broken[] = {
		"",
		"[]",
		ONE_SOURCE("AA"),
		ONE_SOURCE("ACAA"),
		ONE_SOURCE("AADA"),
		ONE_SOURCE("AAAg"),
		ONE_SOURCE("AAAAAA"),
		ONE_SOURCE("gggggggggA"),
		MAP("'sections':[{'url':'a.map'}]"),
	};
	GBytes *table = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(broken); i++)
		assert_int_equal(convert(broken[i], "", 4096, &table), -EBADMSG);
	assert_int_equal(convert(ONE_SOURCE(";;;AAAA"), "", 4096, &table), -ERANGE);
	assert_int_equal(convert(ONE_SOURCE("gCAAA"), "", 4096, &table), -ERANGE);
	assert_int_equal(convert(ONE_SOURCE("AAAA"), "a.js", 4096, &table), -ERANGE);
	assert_null(table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_segment_ends_at_the_next_one_or_with_its_line),
		cmocka_unit_test(sources_become_paths),
		cmocka_unit_test(a_section_shifts_only_the_columns_of_its_first_line),
		cmocka_unit_test(names_are_dropped_before_lines_are),
		cmocka_unit_test(a_map_that_is_broken_or_for_another_script_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
