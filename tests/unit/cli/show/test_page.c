#include <locale.h>

#include "cli/show/page.h"
#include "cli/terminal/width.h"
#include "tests/unit/cli/typed.h"
#include "tests/unit/unit.h"

#define COLUMNS                                                             \
	"{'table': [{'key': 'share', 'title': 'Share', 'type': 'percent'}," \
	"{'key': 'time_s', 'type': 'seconds', 'only': 'programs'},"         \
	"{'key': 'name', 'title': 'Name', 'type': 'text'},"                 \
	"{'key': 'n', 'title': 'N', 'type': 'count'},"                      \
	"{'key': 'source', 'title': 'Source', 'type': 'source', 'only': 'people'}]}"
#define BAR_COLUMNS "{'table': [{'key': 'n', 'type': 'count'}, {'key': 'bar', 'type': 'bar'}]}"

/* What a page makes of a JSON array of replies. */
static char *present_json(const char *format_name, unsigned width, const json_t *parts)
{
	g_autofree char *line = g_strconcat("lines --format ", format_name, NULL);
	auto_typed t = typed_parse(line);
	const struct format *format;
	assert_int_equal(format_choose(&t.arguments, &format, &t.error), 0);
	auto_free(output) out = output_new(OUTPUT_COLLECT);
	out->width = width;
	auto_free(page) page = page_new(&t.arguments, format, PAGE_ONCE, out);
	for (size_t i = 0; i < json_array_size(parts); i++)
		assert_int_equal(page_add(page, json_array_get(parts, i), &t.error), 0);
	assert_int_equal(page_finish(page, &t.error), 0);
	return g_strdup(out->text->str);
}

/* With ' for ". */
static json_t *parse(const char *text)
{
	g_autofree char *quoted = g_strdelimit(g_strdup(text), "'", '"');
	json_t *json = json_loads(quoted, 0, NULL);
	assert_non_null(json);
	return json;
}

static void assert_presents(const char *format, unsigned width, const char *parts,
			    const char *expected)
{
	json_auto_t *json = parse(parts);
	g_autofree char *text = present_json(format, width, json);
	assert_string_equal(text, expected);
}

static const char example[] =
	"[" COLUMNS
	", {'rows': [{'cells': {'share': 61.25, 'time_s': 1.5e-7, 'name': '漢字', 'n': 7}},"
	"{'remark': '-- gap --'}]},"
	"{'rows': [{'cells': {'share': 0.01, 'name': '  a_rather_long_name',"
	"'source': {'file': '/nonexistent.c', 'line': 1}}}, {'cells': {'n': 1234}}]}]";

static void columns_line_up_and_empty_ones_are_hidden(void **state)
{
	assert_presents("text", 0, example,
			" Share  Name                     N\n"
			" 61.2%  漢字                     7\n"
			"-- gap --\n"
			" <0.1%    a_rather_long_name\n"
			"                              1234\n");
}

static void names_give_way_and_numbers_do_not(void **state)
{
	assert_presents("text", 26, example,
			" Share  Name             N\n"
			" 61.2%  漢字             7\n"
			"-- gap --\n"
			" <0.1%    a_rathe…ong_name\n"
			"                      1234\n");
	assert_presents("text", 20,
			"[" COLUMNS ", {'rows': [{'cells': {'name': 'a_name_that_runs_on'}},"
			"{'cells': {'name': 'a_name_that_is_stopped', 'n': 1234}}]}]",
			"Name               N\n"
			"a_name_that_runs_on\n"
			"a_name_…topped  1234\n");
}

static void programs_get_every_digit_and_empty_cells(void **state)
{
	assert_presents("tsv", 10, example,
			"share\ttime_s\tname\tn\n"
			"61.25\t0.00000015\t漢字\t7\n"
			"0.01\t\t  a_rather_long_name\t\n"
			"\t\t\t1234\n");
	json_auto_t *parts = parse(example);
	g_autofree char *text = present_json("json", 10, parts);
	json_auto_t *rows = parse(text);
	json_auto_t *expected =
		parse("[{'share': 61.25, 'time_s': 1.5e-7, 'name': '漢字', 'n': 7},"
		      "{'share': 0.01, 'time_s': null, 'name': '  a_rather_long_name', 'n': null},"
		      "{'share': null, 'time_s': null, 'name': null, 'n': 1234}]");
	assert_true(json_equal(rows, expected));
	assert_presents("json", 0, "[" COLUMNS "]", "[]\n");
}

static void hostile_names_stay_text(void **state)
{
	static const char parts[] =
		"[{'table': [{'key': 'k', 'type': 'text'}, {'key': 'n', 'type': 'count'}]}, "
		"{'rows': ["
		"{'cells': {'k': '\\u001b[2Ja\\tb\\nc\\u009b\\u202e', 'n': -1}}, {'cells': {'k': "
		"'=cmd()'}},"
		"{'cells': {'k': ' +1'}}, {'cells': {'k': '@a'}}, {'cells': {'k': '-a'}},"
		"{'cells': {'k': '\\u0022a'}}, {'remark': '\\u001b]0;x'}]}]";
	assert_presents("tsv", 0, parts,
			"k\tn\n?[2Ja?b?c??\t-1\n'=cmd()\t\n' +1\t\n'@a\t\n'-a\t\n'\"a\t\n");
	assert_presents("text", 0, parts, "?[2Ja?b?c??  -1\n=cmd()\n +1\n@a\n-a\n\"a\n?]0;x\n");
}

static void a_line_wraps_under_its_indent_but_a_command_does_not(void **state)
{
	assert_presents(
		"text", 12,
		"[{'line': [{'text': '  one two '}, {'text': 'three abcdefghijklmn'}]},"
		"{'line': []}, {'line': [{'text': 'profctl dump app', 'style': 'command'}]}]",
		"  one two\n  three\n  abcdefghij\n  klmn\n\nprofctl dump app\n");
}

static void a_line_gives_each_date_once(void **state)
{
	assert_presents("text", 0,
			"[{'line': [{'time_ns': 0}, {'text': ', '}, {'time_ns': 1000000000},"
			"{'text': ', '}, {'time_ns': 86400000000000}]}]",
			"1970-01-01 00:00:00, 00:00:01, 1970-01-02 00:00:00\n");
}

static void bars_are_scaled_to_whole_cores(void **state)
{
	assert_presents(
		"text", 0,
		"[" BAR_COLUMNS ", {'rows': [{'cells': {'n': 1, 'bar': {'percent': 5}}},"
		"{'cells': {'n': 2, 'bar': {'percent': 0, 'label': 'paused'}}},"
		"{'cells': {'n': 3, 'bar': {'percent': 103}}}]}]",
		"1  ██▌\n2  paused\n3  ██████████████████████████████████████████████████\n");
	assert_presents("text", 27,
			"[" BAR_COLUMNS ", {'rows': [{'cells': {'n': 1, 'bar': {'percent': 100}}},"
			"{'cells': {'n': 2, 'bar': {'percent': 390, 'label': '9 lost'}}}]}]",
			"-- a full bar is 400% --\n1  ██████\n2  █████████████████ 9 lost\n");
}

static json_t *random_text(GRand *random)
{
	static const char *const pieces[] = {"a",  "word", " ",       "   ",
					     "漢", "é",    "e\u0301", "\033[1m"};
	g_autoptr(GString) text = g_string_new(NULL);
	for (int n = g_rand_int_range(random, 0, 60); n > 0; n--)
		g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
	return json_string(text->str);
}

static void no_line_is_wider_than_the_terminal(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (unsigned round = 0; round < 600; round++) {
		json_auto_t *parts = parse(round % 2 ? "[" COLUMNS "]" : "[" BAR_COLUMNS "]");
		for (int i = 0; i < 4; i++)
			json_array_append_new(
				parts,
				json_pack("{s[{so}{so}] s[{s{sf so si s{sf so}}}{so}]}", "line",
					  "text", random_text(random), "text", random_text(random),
					  "rows", "cells", "share", g_rand_double(random), "name",
					  random_text(random), "n",
					  g_rand_int_range(random, 0, 99999), "bar", "percent",
					  g_rand_double_range(random, 0, 300), "label",
					  random_text(random), "remark", random_text(random)));
		unsigned width = 4 + round / 4;
		g_autofree char *text = present_json("text", width, parts);
		assert_true(g_utf8_validate(text, -1, NULL));
		assert_null(strchr(text, '\033'));
		g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
		assert_true(g_strv_length(lines) > 12);
		for (char **line = lines; *line; line++)
			assert_in_range(width_of(*line), 0, width);
	}
}

static void parts_of_the_wrong_shape_are_passed_over(void **state)
{
	assert_presents(
		"text", 20,
		"[{'rows': [{'cells': {'n': 1}}]}, {'line': 3, 'table': 'x', 'rows': {}},"
		"{'table': [7, {'key': 'n', 'type': 'new'}]}, {'rows': [3, {'cells': {'n': 5}}]}]",
		"\n5\n");
}

int main(void)
{
	g_setenv("TZ", "UTC", TRUE);
	setlocale(LC_CTYPE, "C.UTF-8");
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_line_up_and_empty_ones_are_hidden),
		cmocka_unit_test(names_give_way_and_numbers_do_not),
		cmocka_unit_test(programs_get_every_digit_and_empty_cells),
		cmocka_unit_test(hostile_names_stay_text),
		cmocka_unit_test(a_line_wraps_under_its_indent_but_a_command_does_not),
		cmocka_unit_test(a_line_gives_each_date_once),
		cmocka_unit_test(bars_are_scaled_to_whole_cores),
		cmocka_unit_test(no_line_is_wider_than_the_terminal),
		cmocka_unit_test(parts_of_the_wrong_shape_are_passed_over),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
