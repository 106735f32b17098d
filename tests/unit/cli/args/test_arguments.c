#include "base/failure.h"
#include "cli/args/formats.h"
#include "tests/unit/cli/typed.h"
#include "tests/unit/unit.h"

static void options_go_before_or_after_the_command(void **state)
{
	static const char *const lines[] = {
		"dump app --slots 10-20 -o dump --no-kernel",
		"--slots 10-20 --no-kernel -o dump dump app",
		"--output=dump dump --no-kernel --slots=10-20 app",
		"-odump --no-kernel dump --slots 10-20 -- app",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		auto_typed t = typed_parse(lines[i]);
		assert_int_equal(t.result, 0);
		assert_string_equal(t.arguments.command->name, "dump");
		assert_string_equal(t.arguments.name, "app");
		assert_string_equal(arguments_get(&t.arguments, "slots"), "10-20");
		assert_string_equal(arguments_get(&t.arguments, "output"), "dump");
		assert_string_equal(arguments_get(&t.arguments, "no-kernel"), "");
		assert_null(arguments_get(&t.arguments, "format"));
	}
}

static void a_recorded_command_keeps_its_own_options(void **state)
{
	static const char *const lines[] = {"record --frequency 9 -- ls --help -- -o",
					    "--frequency 9 record ls --help -- -o"};
	for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
		auto_typed t = typed_parse(lines[i]);
		assert_int_equal(t.result, 0);
		g_autofree char *program = g_strjoinv(" ", (char **)t.arguments.program);
		assert_string_equal(program, "ls --help -- -o");
		assert_int_equal(t.arguments.options->len, 1);
	}
}

static void a_mistake_is_named_with_its_remedy(void **state)
{
	static const char *const cases[][2] = {
		{"", "--help"},
		{"timelien", "Did you mean timeline?"},
		{"stop app", "Did you mean disable?"},
		{"xyzzy", "no command \"xyzzy\""},
		{"dump --slot 3", "Did you mean --slots?"},
		{"dump -slots 3", "Did you mean --slots?"},
		{"--sockt /x status", "Did you mean --socket?"},
		{"--nokernel dump", "Did you mean --no-kernel?"},
		{"enable app --freq=9", "no option --freq. Did you mean --frequency?"},
		{"status --dir x", "status has no option --dir"},
		{"dump --by threads", "Did you mean thread?"},
		{"dump --slots", "--slots needs a value"},
		{"dump --slots ''", "--slots needs a value"},
		{"dump --focus --no-kernel", "--focus needs a value"},
		{"dump --no-kernel=yes", "takes no value"},
		{"dump --focus a --focus b", "only once"},
		{"dump --focus \xff", "not UTF-8"},
		{"dump --slots 1 --last 5m", "either --slots or --last"},
		{"enable app --all --unit x", "either --all or --unit"},
		{"dump app 10-20", "Did you mean --slots 10-20?"},
		{"dump ./saved.profd", "Did you mean --dir ./saved.profd?"},
		{"dump app --since 10m ago", "Quote a value"},
		{"hotpath a --wall", "Did you mean --measure wall?"},
		{"dump --from=03:12", "has no option --from. Did you mean --since?"},
		{"enable a --duration 5m", "Did you mean --for?"},
		{"dump a --duration 5m", "Did you mean --last?"},
		{"status --wall", "See profctl status --help."},
		{"callers a malloc", "Did you mean --function malloc?"},
		{"doctor now", "one word too many"},
		{"enable 'a b'", "not a target's name"},
		{"pause", "profctl pause myservice"},
		{"record --", "needs a command to run"},
		{"reset app", "needs --yes"},
		{"callers", "needs --function"},
		{"save", "needs --output"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		auto_typed t = typed_parse(cases[i][0]);
		assert_contains(t.error, cases[i][1]);
		assert_int_equal(t.result, -EUSAGE);
	}
}

static void every_example_is_a_valid_use_of_its_command(void **state)
{
	for (const struct command *c = commands; c->name; c++) {
		g_auto(GStrv) examples = g_strsplit(c->examples, "\n", 0);
		for (char **example = examples; *example; example++) {
			auto_typed t =
				typed_parse(strstr(*example, "profctl ") + strlen("profctl "));
			assert_int_equal(t.result, 0);
			assert_ptr_equal(t.arguments.command, c);
		}
	}
}

static void options_of_one_name_agree_on_having_a_value(void **state)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	for (const struct command *c = commands; c->name; c++)
		for (size_t i = 0; i < MAX_OPTION_GROUPS && c->groups[i]; i++)
			for (const struct option *o = c->groups[i]->options; o->name; o++) {
				const struct option *other =
					g_hash_table_lookup(seen, o->name) ?: o;
				assert_int_equal(!o->value, !other->value);
				g_hash_table_insert(seen, (void *)o->name, (void *)o);
			}
}

/* The format's name, or else the error. */
static char *choose(const char *line)
{
	auto_typed t = typed_parse(line);
	assert_int_equal(t.result, 0);
	const struct format *format;
	char *error = NULL;
	return format_choose(&t.arguments, &format, &error) < 0 ? error : g_strdup(format->name);
}

static void the_extension_chooses_the_format(void **state)
{
	static const char *const cases[][2] = {
		{"dump", "text"},
		{"dump -o out", "text"},
		{"dump -o v1.2/out", "text"},
		{"dump -o FLAME.SVG", "svg"},
		{"dump -o a.json", "json"},
		{"dump -o a.speedscope.json", "speedscope"},
		{"dump -o a.firefox.json", "firefox"},
		{"dump -o default.pgo", "pprof"},
		{"dump -o a.afdo.txt", "llvm"},
		{"dump -o a.txt", "text"},
		{"dump -o a.svg --format folded", "folded"},
		{"threads -o a.tab", "tsv"},
		{"save -o a.svg", "profd"},
		{"threads -o a.svg", "threads has no format for .svg files. Give --format with one "
				     "of: text, tsv, json."},
		{"threads --format jsno", "--format cannot be \"jsno\". Did you mean json? It "
					  "takes one of: text, tsv, json."},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *chosen = choose(cases[i][0]);
		assert_string_equal(chosen, cases[i][1]);
	}
}

static void each_format_is_chosen_by_each_of_its_extensions(void **state)
{
	for (const char *const *name = command_find("dump")->formats; *name; name++) {
		g_autofree char *line = g_strconcat("dump --format ", *name, NULL);
		auto_typed t = typed_parse(line);
		const struct format *f;
		assert_int_equal(format_choose(&t.arguments, &f, &t.error), 0);
		assert_non_null(f->extensions[0]);
		for (size_t i = 0; i < G_N_ELEMENTS(f->extensions) && f->extensions[i]; i++) {
			g_autofree char *by_file = g_strconcat("dump -o x", f->extensions[i], NULL);
			g_autofree char *chosen = choose(by_file);
			assert_string_equal(chosen, *name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(options_go_before_or_after_the_command),
		cmocka_unit_test(a_recorded_command_keeps_its_own_options),
		cmocka_unit_test(a_mistake_is_named_with_its_remedy),
		cmocka_unit_test(every_example_is_a_valid_use_of_its_command),
		cmocka_unit_test(options_of_one_name_agree_on_having_a_value),
		cmocka_unit_test(the_extension_chooses_the_format),
		cmocka_unit_test(each_format_is_chosen_by_each_of_its_extensions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
