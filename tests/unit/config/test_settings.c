/* The settings file: as documented, as people type it, and with mistakes. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "base/os/file.h"
#include "config/settings.h"

static const char example[] = "enable_profiler: true        # the default\n"
			      "root_path: /var/lib/profd\n"
			      "socket: /run/profd/profd.sock\n"
			      "frequency: 99\n"
			      "slot_duration: 1s\n"
			      "unwind: auto\n"
			      "pack_after: 10m\n"
			      "memory_limit: 256MiB\n"
			      "retention: {max_age: 7d, max_size: 2GiB, min_free: 5%}\n"
			      "targets:\n"
			      "  myservice:\n"
			      "  worker:\n"
			      "    exe: /usr/bin/worker\n"
			      "    enable_profiler: false\n"
			      "    frequency: 499\n"
			      "    threads: [\"io-*\"]\n"
			      "    wall: true\n"
			      "fleet:\n"
			      "  clickhouse: {url: \"http://127.0.0.1:8123\", database: profd}\n"
			      "  host: web-1\n"
			      "  host_weight: 3\n"
			      "  labels: {region: eu}\n";

/* The file is named "f" in messages. */
static int try_load(void **state, const char *text, struct settings **ret, char **ret_error)
{
	struct scratch *s = *state;
	assert_int_equal(fchdir(s->fd), 0);
	assert_int_equal(file_write_atomic(s->fd, "f", text, strlen(text), false), 0);
	return settings_load("f", ret, ret_error);
}

static struct settings *load(void **state, const char *text)
{
	struct settings *s = NULL;
	char *error;
	if (try_load(state, text, &s, &error) < 0)
		fail_msg("%s\ngave %s", text, error);
	return s;
}

static char *effective(void **state, const char *text)
{
	auto_free(settings) s = load(state, text);
	return settings_format(s);
}

static void assert_same(void **state, const char *a, const char *b)
{
	g_autofree char *effective_a = effective(state, a);
	g_autofree char *effective_b = effective(state, b);
	assert_string_equal(effective_a, effective_b);
}

/* `pattern` is a glob for the whole message. */
static void assert_refused(void **state, const char *text, const char *pattern)
{
	struct settings *s;
	g_autofree char *error = NULL;
	if (try_load(state, text, &s, &error) == 0 || !g_pattern_match_simple(pattern, error))
		fail_msg("%.200s\ngave %s\nand not %s", text, error ? error : "no error", pattern);
}

static void an_empty_file_gives_the_defaults(void **state)
{
	auto_free(settings) s = load(state, "");
	assert_true(s->enabled);
	assert_string_equal(s->root_path, "/var/lib/profd");
	assert_string_equal(s->socket_path, "/run/profd/profd.sock");
	assert_null(s->group);
	assert_int_equal(s->frequency_hz, 99);
	assert_int_equal(s->slot_duration_ns, NSEC_PER_SEC);
	assert_int_equal(s->unwind, UNWIND_MODE_AUTO);
	assert_int_equal(s->pack_after_ns, 600 * NSEC_PER_SEC);
	assert_int_equal(s->memory_limit_bytes, 256 << 20);
	assert_int_equal(s->retention.max_age_ns, NSEC_PER_SEC * 7 * 86400);
	assert_int_equal(s->retention.max_bytes, UINT64_C(5) << 30);
	assert_float_equal(s->retention.min_free_share, 0.05, 1e-9);
	assert_string_equal(s->debug_dirs[0], "/usr/lib/debug");
	assert_null(s->debuginfod_urls[0]);
	assert_string_equal(s->host, g_get_host_name());
	assert_int_equal(s->host_weight, 1);
	assert_int_equal(s->targets->len, 0);
}

static void a_target_takes_the_incident_rules_that_it_leaves_out(void **state)
{
	auto_free(settings) s = load(state, "targets:\n"
					    "  a: {incidents: {cpu_above: off, oom_kill: no}}\n"
					    "  b:\n"
					    "incidents: {cpu_above: 87.5 %, signal: false}\n");
	const struct incident_settings *a = settings_incidents(s, "a");
	const struct incident_settings *b = settings_incidents(s, "b");
	assert_true(a->cpu_above_percent == 0 && !a->oom_kill && !a->signal && a->unit_failed);
	assert_true(b->cpu_above_percent == 87.5 && b->oom_kill && !b->signal);
	assert_int_equal(b->window_ns, 60 * NSEC_PER_SEC);
	assert_ptr_equal(settings_incidents(s, "c"), &s->incidents);

	g_autofree char *printed = settings_format(s);
	g_autofree char *again = effective(state, printed);
	assert_string_equal(printed, again);
	assert_refused(state, "incidents: {cpu_above: 0.9}", "f:1: incidents.cpu_above: *90%*");
	assert_refused(state, "incidents: {cpu_above: 0%}", "f:1: incidents.cpu_above: *off");
	assert_refused(state, "targets: {a: {retention: {max_pinned: 1G}}}", "*under retention");
}

static void the_whole_example_loads(void **state)
{
	auto_free(settings) s = load(state, example);
	assert_int_equal(s->targets->len, 2);
	const struct target_settings *unit = s->targets->pdata[0], *worker = s->targets->pdata[1];
	assert_true(unit->enabled && unit->selector_kind == SELECT_UNIT && !unit->threads);
	assert_string_equal(unit->selector, "myservice.service");
	assert_int_equal(unit->retention.max_bytes, 0);
	assert_true(!worker->enabled && worker->selector_kind == SELECT_EXE && worker->wall);
	assert_string_equal(worker->selector, "/usr/bin/worker");
	assert_int_equal(worker->frequency_hz, 499);
	assert_string_equal(worker->threads[0], "io-*");
	assert_string_equal(s->host, "web-1");
	assert_int_equal(s->host_weight, 3);
	assert_string_equal(s->clickhouse.url, "http://127.0.0.1:8123");
	assert_string_equal(s->labels[1], "eu");
}

static void a_target_inherits_also_from_keys_below_it(void **state)
{
	auto_free(settings) s =
		load(state, "targets: {a: , b: {unwind: auto}}\nfrequency: 49\nunwind: fp");
	const struct target_settings *a = s->targets->pdata[0], *b = s->targets->pdata[1];
	assert_int_equal(a->frequency_hz, 49);
	assert_int_equal(a->unwind, UNWIND_MODE_FP);
	assert_int_equal(b->unwind, UNWIND_MODE_AUTO);
}

static void the_shipped_file_shows_the_defaults(void **state)
{
	g_autofree char *text = NULL;
	assert_true(g_file_get_contents(TESTS_DIR "/../config/profd.yaml", &text, NULL, NULL));
	assert_same(state, text, "");

	g_autoptr(GRegex) marks = g_regex_new("^#(?=[a-z]|  )", G_REGEX_MULTILINE, 0, NULL);
	g_autofree char *uncommented = g_regex_replace(marks, text, -1, 0, "", 0, NULL);
	settings_free(load(state, uncommented));
	*strstr(uncommented, "\ntargets:") = '\0';
	assert_same(state, uncommented, "group: profd");
}

static void spellings_make_no_difference(void **state)
{
	const char *const pairs[][2] = {
		{"enable_profiler: Off", "enable_profiler: false"},
		{"enable_profiler: yes\nslot_duration: 1 s\nfrequency: '99 Hz'\nunwind: AUTO", ""},
		{"retention: {max_size: 5 GiB, min_free: 5 %, max_age: 1 week}", ""},
		{"max_wakeups: 50000", ""},
		{"max_wakeups: off", "max_wakeups: none"},
		{"memory_limit: 500M", "memory_limit: 524288000"},
		{"retention: {max_age: 6M}", "retention: {max_age: 182d 15h}"},
		{"retention: {max_age: 604800, min_free: 1048576}", "retention: {min_free: 1M}"},
		{"retention: {max_age: infinity}", "retention: {max_age: never}"},
		{"fleet: {max_age: 10y}", "fleet: {max_age: 120 months}"},
		{"retention: {max_age: None}", "retention: {max_age: never}"},
		{"retention:\ntargets: ~\nfleet:\n  labels:\n  clickhouse: {}\n", ""},
		{"---\n# nothing\n", ""},
		{"frequency:\t5\t# tabs\n---\n", "frequency: 5"},
		{"root_path: >\n  /x\n", "root_path: /x"},
		{"debug_dirs: /x", "debug_dirs:\n- /x"},
		{"targets: {a: {threads: [], all: no}}", "targets: {a: {unit: a.service}}"},
		{"targets: {a: &x {pid: 7}, b: *x}", "targets: {a: {pid: 7}, b: {pid: 007}}"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
		assert_same(state, pairs[i][0], pairs[i][1]);

	g_autoptr(GString) windows = g_string_new(example);
	g_string_replace(windows, "\n", "\r\n", 0);
	assert_same(state, g_string_prepend(windows, "\xef\xbb\xbf")->str, example);
}

static void the_effective_settings_read_back(void **state)
{
	const char *const texts[] = {
		example,
		"pack_after: never\nretention: {max_age: off, max_size: none, min_free: none}",
		"retention: {min_free: 1GB}\ndebug_dirs: []\ngroup: 'null'\nroot_path: '/a: #b'",
		"targets: {'null': {all: on, retention: {min_free: 2.5%}, threads: ['*', "
		"\"a\\tb\", 12]}}",
		"targets: {a: {comm: ääääääääää}}",
		"max_wakeups: None",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autofree char *printed = effective(state, texts[i]);
		assert_same(state, printed, texts[i]);
	}
	g_autofree char *unlimited = effective(state, texts[1]);
	assert_non_null(
		strstr(unlimited, "  max_age: never\n  max_size: none\n  min_free: none\n"));
}

static void a_mistake_is_placed_and_the_remedy_named(void **state)
{
	const char *const cases[][2] = {
		{"\nfrequncy: 9", "f:2: frequncy: unknown key; did you mean frequency?"},
		{"targets:\n a:\n  colour: 1",
		 "f:3: targets.a.colour: unknown key; use one of unit, *"},
		{"unwind: pf", "f:1: unwind: \"pf\" *; did you mean fp?"},
		{"enable_profiler: flase", "f:1: enable_profiler: *did you mean false?"},
		{"max_age: 1d", "f:1: max_age: this key belongs under retention"},
		{"targets:\n a:\n  socket: /s", "f:3: targets.a.socket: *at the top level"},
		{"targets:\n a:\n exe: /x", "f:3: targets.exe: *indent it further"},
		{"frequency: 0", "f:1: frequency: *from 1 to 10000"},
		{"frequency:", "f:1: frequency: has no value*"},
		{"frequency: [1]", "f:1: frequency: expected a single value, not a list"},
		{"frequency:99", "f:1: expected keys *a space after the colon*"},
		{"slot_duration: 99ms", "f:1: slot_duration: *from 100ms to 1h"},
		{"slot_duration: 61m", "f:1: slot_duration: *from 100ms to 1h"},
		{"slot_duration: never", "f:1: slot_duration: *is not a duration*7d"},
		{"memory_limit: 256", "f:1: memory_limit: *at least 32MiB"},
		{"max_wakeups: 0", "f:1: max_wakeups: *from 1 to *, or the word none"},
		{"pack_after: 0", "f:1: pack_after: *above zero, or the word never"},
		{"retention: {max_age: 999y}", "f:1: retention.max_age: *too large*"},
		{"retention: {max_size: -1G}", "f:1: retention.max_size: *or the word none"},
		{"retention: {min_free: 0%}", "f:1: retention.min_free: *above 0%*"},
		{"retention: {min_free: 100%}", "f:1: retention.min_free: *below 100%*"},
		{"retention: {min_free: 5}", "f:1: retention.min_free: *needs a unit*"},
		{"retention: {min_free: 500}", "f:1: retention.min_free: *needs a unit*"},
		{"retention: {min_free: 0x10%}", "f:1: retention.min_free: *is not a share*"},
		{"retention: {max_age: 30}", "f:1: retention.max_age: *needs a unit*"},
		{"targets: {a: {retention: {max_age: 1.5}}}", "f:1: *max_age: *needs a unit*"},
		{"fleet: {max_age: 90}", "f:1: fleet.max_age: *needs a unit*"},
		{"retention: {max_age: 1H30M}", "f:1: retention.max_age: *M is months*"},
		{"slot_duration: 1M", "f:1: slot_duration: *to 1h. M is months*"},
		{"incidents: {cpu_above: 0x90%}", "f:1: incidents.cpu_above: *not a percentage*"},
		{"debug_dirs: /a:/b", "f:1: debug_dirs: write a list as*"},
		{"debug_dirs: /a /b", "f:1: debug_dirs: write a list as*"},
		{"root_path: ~/profd", "f:1: root_path: *not an absolute path*"},
		{"debug_dirs:\n- /a\n- b", "f:3: debug_dirs: *not an absolute path*"},
		{"debug_dirs: /a, /b", "f:1: debug_dirs: write a list as*"},
		{"debuginfod_urls: [ftp://x]", "f:1: debuginfod_urls: *http://*"},
		{"fleet: {host_weight: 1.5}", "f:1: fleet.host_weight: *whole number*"},
		{"fleet: {clickhouse: {database: d}}", "f:1: fleet.clickhouse: needs the key url"},
		{"fleet: {clickhouse: {url: 'http://u:p@h'}}", "f:1: *url: *credentials file"},
		{"fleet: {clickhouse: {url: 'http://h', database: 'a`b'}}", "f:1: *letters*"},
		{"fleet: {labels: {a=b: c}}", "f:1: fleet.labels.a=b: *name*"},
		{"targets: [a]", "f:1: targets: expected keys *not a list"},
		{"targets: {../a: }", "f:1: targets.../a: a target's name has*"},
		{"targets: {a+b: }", "f:1: targets.a+b: a target with no selector*"},
		{"targets: {a: {pid: 1, all: true}}", "f:1: targets.a.all: *already has pid*"},
		{"unwind: fp\nunwind: fp", "f:2: unwind: already given on line 1*"},
		{"targets:\n a:\n a:", "f:3: targets.a: already given on line 2*"},
		{"targets:\n\ta:", "f:2: not YAML: *indent with spaces, not tabs"},
		{"unwind:\u00a0fp\nfrequency: 9", "f:2: not YAML: *no-break spaces*"},
		{"targets: {a: {threads: [*io]}}", "f:1: not YAML: *quotes*"},
		{"\n# caf\xe9\n", "f:2: not YAML: *UTF-8*"},
		{"unwind: fp\n---\nfrequency: 9", "f:3: *second YAML document*"},
		{"group: \"a\\0b\"", "f:1: *NUL*"},
		{"targets:\n a: &x {}\n b: {<<: *x}", "f:3: targets.b.<<: merge keys are not*"},
		{"&x {targets: *x}", "f:1: targets.targets.targets: *top level"},
		{"unwind: x\nfrequency: x", "f:1: unwind: *\nf:2: frequency: *"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_refused(state, cases[i][0], cases[i][1]);
}

static char *repeat(const char *before, const char *format, int n)
{
	GString *text = g_string_new(before);
	for (int i = 0; i < n; i++)
		g_string_append_printf(text, format, i);
	return g_string_free(text, FALSE);
}

static void limits_hold_exactly(void **state)
{
	const struct {
		const char *before, *format;
		int most;
		const char *pattern;
	} limits[] = {
		{"", "#", SETTINGS_MAX_BYTES, "f: larger than the limit of 256 KiB"},
		{"targets:\n", " t%d:\n", SETTINGS_MAX_TARGETS, "f:1: targets: more than 256*"},
		{"debug_dirs:\n", "- /%d\n", SETTINGS_MAX_ITEMS, "f:1: debug_dirs: more than 256*"},
		{"socket: /", "s", 106, "f:1: socket: *108 bytes, and the limit is 107"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
		g_autofree char *most = repeat(limits[i].before, limits[i].format, limits[i].most);
		g_autofree char *over =
			repeat(limits[i].before, limits[i].format, limits[i].most + 1);
		settings_free(load(state, most));
		assert_refused(state, over, limits[i].pattern);
	}
	g_autofree char *deep = repeat("targets: ", "[", 200000);
	g_autofree char *anchors = repeat("", "- &a%d x\n", 10000);
	assert_refused(state, deep, "f:1: nested more than 16 levels deep");
	assert_refused(state, anchors, "f:1025: more than 1024 anchors");
}

static void a_named_file_must_exist(void **state)
{
	g_autofree char *path = g_build_filename(((struct scratch *)*state)->path, "absent", NULL);
	g_autofree char *error = NULL;
	struct settings *s;
	assert_int_equal(settings_load(path, &s, &error), -ENOENT);
	assert_true(g_str_has_prefix(error, path));
}

static void a_damaged_file_is_refused_or_reads_back(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(5);
	static const char marks[] = " \t\n:-[]{}&*#'\"0,%~?!|";
	for (size_t i = 0; i < sizeof(example) - 1; i++) {
		g_autofree char *text = g_strdup(example);
		text[i] = marks[g_rand_int_range(rand, 0, sizeof(marks))];
		auto_free(settings) s = NULL;
		g_autofree char *error = NULL;
		if (try_load(state, text, &s, &error) < 0) {
			assert_true(g_regex_match_simple("^f:[0-9]+: ", error, 0, 0));
			continue;
		}
		g_autofree char *printed = settings_format(s);
		assert_same(state, printed, text);
	}
}

static void selectors_take_their_usual_form(void **state)
{
	const struct {
		enum selector_kind kind;
		const char *value, *expected; /* NULL: refused. */
	} cases[] = {
		{SELECT_UNIT, "redis", "redis.service"},
		{SELECT_UNIT, "php8.2-fpm", "php8.2-fpm.service"},
		{SELECT_UNIT, "getty@tty1", "getty@tty1.service"},
		{SELECT_UNIT, "user.slice", "user.slice"},
		{SELECT_UNIT, "getty@.service", NULL},
		{SELECT_UNIT, "apt.timer", NULL},
		{SELECT_UNIT, "a/b", NULL},
		{SELECT_UNIT, ".service", NULL},
		{SELECT_UNIT, "getty@*", "getty@*"},
		{SELECT_UNIT, "web-[!0].service", "web-[!0].service"},
		{SELECT_UNIT, "a\\x2db", "a\\x2db.service"},
		{SELECT_UNIT, "a!", NULL},
		{SELECT_UNIT, "*.timer", NULL},
		{SELECT_CONTAINER, "/web ", "web"},
		{SELECT_CONTAINER, "shop/", "shop/*"},
		{SELECT_CONTAINER, "/", NULL},
		{SELECT_CGROUP, "a//b/", "/a/b"},
		{SELECT_CGROUP, "0::/a", "/a"},
		{SELECT_CGROUP, "/sys/fs/cgroup/a", "/a"},
		{SELECT_CGROUP, "/sys/fs/cgroup", "/"},
		{SELECT_CGROUP, "/", "/"},
		{SELECT_CGROUP, "/a/..", NULL},
		{SELECT_PID, "42", "42"},
		{SELECT_PID, "0", NULL},
		{SELECT_PID, "-1", NULL},
		{SELECT_COMM, "systemd-journald", "systemd-journal"},
		{SELECT_COMM, "", NULL},
		{SELECT_COMM, NULL, NULL},
		{SELECT_EXE, "worker", NULL},
		{SELECT_ALL, NULL, ""},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *normal = NULL;
		g_autofree char *error = NULL;
		int r = selector_normalize(cases[i].kind, cases[i].value, &normal, &error);
		assert_int_equal(r, cases[i].expected ? 0 : -EINVAL);
		if (cases[i].expected)
			assert_string_equal(normal, cases[i].expected);
		else
			assert_non_null(error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(an_empty_file_gives_the_defaults),
		scratch_test(a_target_takes_the_incident_rules_that_it_leaves_out),
		scratch_test(the_whole_example_loads),
		scratch_test(a_target_inherits_also_from_keys_below_it),
		scratch_test(the_shipped_file_shows_the_defaults),
		scratch_test(spellings_make_no_difference),
		scratch_test(the_effective_settings_read_back),
		scratch_test(a_mistake_is_placed_and_the_remedy_named),
		scratch_test(limits_hold_exactly),
		scratch_test(a_named_file_must_exist),
		scratch_test(a_damaged_file_is_refused_or_reads_back),
		cmocka_unit_test(selectors_take_their_usual_form),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
