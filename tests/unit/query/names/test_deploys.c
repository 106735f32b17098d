/* A range with a deploy in it: a function that moved is one, and namesakes stay apart. */
#include "tests/unit/query/asking.h"

#define DIFF_KEYS "function file line self_before_percent self_after_percent"
#define DIFF "'view': 'diff', 'format': 'tsv', 'options': {'baseline': '0-1'}"
#define FUNCTIONS "'view': 'functions', 'format': 'tsv'"

/* Two slots, with 40, 20 and 10 samples of the stacks. A digit before a stack gives another
 * number of tens. */
static void add_slots(struct recording *r, const char *const stacks[3])
{
	for (int slot = 0; slot < 2; slot++) {
		for (unsigned i = 0; i < 3 && stacks[i]; i++) {
			bool has_count = g_ascii_isdigit(*stacks[i]);
			recording_add(r, has_count ? 10U * (*stacks[i] - '0') : 40U >> i,
				      stacks[i] + has_count);
		}
		recording_next(r);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The rows of one function, in order. */
static const char *rows_of(const char *name, const char *table)
{
	static char rows[1000];
	*rows = '\0';
	g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
	qsort(lines, g_strv_length(lines), sizeof(*lines), compare_lines);
	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, name) && (*line)[strlen(name)] == '|') {
			g_strlcat(rows, *rows ? " " : "", sizeof(rows));
			g_strlcat(rows, *line + strlen(name) + 1, sizeof(rows));
		}
	return rows;
}

static const struct deploy {
	const char *before[3], *after[3];
	const char *function, *rows;
} deploys[] = {
	/* Python that moved. */
	{{"<module>@a.py:1+3;price@a.py:1+2"},
	 {"<module>@a.py:1+6;price@a.py:4+2"},
	 "price",
	 "a.py|4|40|40"},
	{{"main@a.py:1+3;price@a.py:9+2"},
	 {"main@a.py:1+6;price@a.py:12+2"},
	 "price",
	 "a.py|12|40|40"},
	{{"old@a.py:1+3;Cart.total@a.py:9+2"},
	 {"new@a.py:1+6;Cart.total@a.py:7+2"},
	 "Cart.total",
	 "a.py|7|40|40"},
	{{"price@/srv/41/a.py:1+2"}, {"price@/srv/42/a.py:4+2"}, "price", "/srv/42/a.py|4|40|40"},
	{{"<module>@a.py:1+4;<lambda>@a.py:5+0"},
	 {"<module>@a.py:1+7;<lambda>@a.py:8+0"},
	 "<lambda>",
	 "a.py|8|40|40"},
	/* Namesakes that moved, the first to near where the second was. */
	{{"m@m.py:1+1;<lambda>@a.py:10+0", "m@m.py:1+1;<lambda>@a.py:20+0"},
	 {"2m@m.py:1+1;<lambda>@a.py:29+0", "4m@m.py:1+1;<lambda>@a.py:19+0"},
	 "<lambda>",
	 "a.py|19|40|40 a.py|29|20|20"},
	{{"m@m.py:1+1;__init__@a.py:10+1", "m@m.py:1+2;__init__@a.py:20+1"},
	 {"2m@m.py:1+2;__init__@a.py:13+1"},
	 "__init__",
	 "a.py|10|40|0 a.py|13|20|20"},
	/* Other functions of the same name. */
	{{"m@m.py:1+1;__init__@a.py:10+1"},
	 {"m@m.py:1+2;__init__@a.py:20+1"},
	 "__init__",
	 "a.py|10|40|0 a.py|20|0|40"},
	{{"emit@m.js:1+0;(anonymous)@a.js:10+0"},
	 {"emit@m.js:1+0;(anonymous)@a.js:20+0"},
	 "(anonymous)",
	 "a.js|10|40|0 a.js|20|0|40"},
	{{"web@m.py:1+1;run@a.py:10+1"},
	 {"job@m.py:5+1;run@a.py:20+1"},
	 "run",
	 "a.py|10|40|0 a.py|20|0|40"},
	{{"get@/shop/a.py:1+2"},
	 {"get@/blog/a.py:1+2"},
	 "get",
	 "/blog/a.py|1|0|40 /shop/a.py|1|40|0"},
	{{"m@m.py:1+1;<lambda>@a.py:10+0", "m@m.py:1+1;<lambda>@a.py:20+0"},
	 {"2m@m.py:1+1;<lambda>@a.py:20+0", "1m@m.py:1+1;<lambda>@a.py:30+0"},
	 "<lambda>",
	 "a.py|10|40|0 a.py|20|20|20 a.py|30|0|10"},
	{{"web@m.py:1+1;__init__@a.py:10+1", "web@m.py:1+2;__init__@a.py:20+1"},
	 {"job@m.py:5+1;__init__@a.py:30+1", "job@m.py:5+2;__init__@a.py:40+1"},
	 "__init__",
	 "a.py|10|40|0 a.py|20|20|0 a.py|30|0|40 a.py|40|0|20"},
	/* Native code, whose functions are met in another order. */
	{{"f@/b/41/x.c:10+1"}, {"f@/b/42/x.c:13+1"}, "f", "/b/42/x.c|13|40|40"},
	{{"f@/41/db/util.c:10+1", "f@/41/net/util.c:10+1"},
	 {"2f@/42/net/util.c:10+1", "4f@/42/db/util.c:13+1"},
	 "f",
	 "/42/db/util.c|13|40|40 /42/net/util.c|10|20|20"},
	{{"f@x.c:10+1"}, {"f@y.c:10+1"}, "f", "x.c|10|40|0 y.c|10|0|40"},
	{{"f@db/util.c:10+1", "g@net/util.c:30+1"},
	 {"f@net/util.c:10+1"},
	 "f",
	 "db/util.c|10|40|0 net/util.c|10|0|40"},
	/* With debug data in only one of the builds, and in neither. */
	{{"f@x.c:10+1"}, {"f"}, "f", "x.c|10|40|40"},
	{{"f"}, {"g", "4f.cold"}, "f", "-|-|40|40"},
};

static void diff_follows_each_function_across_a_deploy(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(deploys); i++) {
		void *scratch;
		assert_int_equal(scratch_setup(&scratch), 0);
		struct recording *r = recording_new(scratch, "a");
		add_slots(r, deploys[i].before);
		recording_deploy(r, 0x1000);
		add_slots(r, deploys[i].after);
		recording_free(r);
		assert_string_equal(
			rows_of(deploys[i].function, ask_data(scratch, DIFF_KEYS, DIFF)),
			deploys[i].rows);
		scratch_teardown(&scratch);
	}
}

static void every_report_has_one_function_and_its_lines_move_with_it(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	r->program = "/opt/app-1.9";
	add_slots(r, (const char *[3]){"main@x.c:5+1;f@x.c:10+2", "m@a.py:1+1;price@a.py:5+2"});
	recording_deploy(r, 0x1000);
	r->program = "/opt/app-1.10";
	add_slots(r, (const char *[3]){"main@x.c:5+1;f@x.c:13+2", "m@a.py:1+1;price@a.py:8+2"});

	assert_string_equal(
		ask_data(*state, "function line self_samples object", FUNCTIONS),
		"f|13|160|/opt/app-1.10\nprice|8|80|-\nmain|5|0|/opt/app-1.9\nm|1|0|-\n");
	assert_string_equal(
		ask_data(*state, "function line self_samples", "'view': 'lines', 'format': 'tsv'"),
		"f|15|160\nprice|10|80\nmain|6|0\nm|2|0\n");
	assert_string_equal(
		ask_data(*state, "role total_samples",
			 "'view': 'callers', 'format': 'tsv', 'options': {'function': 'price'}"),
		"function|80\ncaller|80\nline|80\n");
	assert_has(ask_data(*state, "", "'view': 'dump', 'format': 'llvm'"),
		   "f:160:160\n 2: 160\n");
	assert_has(ask(*state, "", "'view': 'diff', 'options': {'baseline': '0-1'}"),
		   "No call path stands out");
	assert_has(ask(*state, "", "'view': 'functions'"), "Some functions moved");
}

static void a_rolling_restart_and_a_rollback_are_followed(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int slot = 0; slot < 12; slot++) {
		r->pid = slot < 5 ? 1 : 3;
		recording_add(r, slot < 5 || slot > 7, "m@a.py:1+1;price@a.py:5+2");
		r->pid = 2;
		recording_add(r, slot >= 3 && slot <= 8, "m@a.py:1+1;price@a.py:8+2");
		recording_next(r);
	}
	assert_string_equal(rows_of("price", ask_data(*state, "function line", FUNCTIONS)), "5");
}

static void workers_of_two_classes_stay_apart(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	for (int slot = 0; slot < 4; slot++) {
		r->pid = 1;
		recording_add(r, 1, "_bootstrap@process.py:1+1;run@a.py:5+2;Cart.total@a.py:40+1");
		r->pid = 2;
		recording_add(r, 1, "_bootstrap@process.py:1+1;run@a.py:25+2;Cart.total@a.py:44+1");
		recording_next(r);
	}
	assert_string_equal(rows_of("run", ask_data(*state, "function line", FUNCTIONS)), "25 5");
	/* A property's getter and setter. */
	assert_string_equal(rows_of("Cart.total", ask_data(*state, "function line", FUNCTIONS)),
			    "40 44");
}

static void a_digit_in_a_librarys_name_is_not_always_a_version(void **state)
{
	auto_free(recording) r = recording_new(*state, "a");
	r->program = "/lib/codec_2d.so";
	add_slots(r, (const char *[3]){"decode"});
	recording_deploy(r, 0x1000);
	r->program = "/lib/codec_3d.so";
	add_slots(r, (const char *[3]){"decode"});
	assert_string_equal(rows_of("decode", ask_data(*state, "function object", FUNCTIONS)),
			    "/lib/codec_2d.so /lib/codec_3d.so");
}

static void two_hosts_may_run_two_versions_at_once(void **state)
{
	auto_free(recording) a = recording_new(*state, "a");
	auto_free(recording) b = recording_new(*state, "b");
	add_slots(a, (const char *[3]){"m@a.py:1+1;price@a.py:5+2"});
	add_slots(b, (const char *[3]){"m@a.py:1+1;price@a.py:8+2"});
	assert_string_equal(rows_of("price", ask_data(*state, "function self_samples", FUNCTIONS)),
			    "160");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(diff_follows_each_function_across_a_deploy),
		scratch_test(every_report_has_one_function_and_its_lines_move_with_it),
		scratch_test(a_rolling_restart_and_a_rollback_are_followed),
		scratch_test(workers_of_two_classes_stay_apart),
		scratch_test(a_digit_in_a_librarys_name_is_not_always_a_version),
		scratch_test(two_hosts_may_run_two_versions_at_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
