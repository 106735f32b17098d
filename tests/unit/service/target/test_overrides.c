#include "tests/unit/unit.h"

#include <fcntl.h>

#include "base/os/file.h"
#include "service/target/overrides.h"
#include "store/folder/layout.h"

static int load(const struct scratch *s, const char *text, json_t **ret)
{
	assert_int_equal(file_write_atomic(s->fd, LAYOUT_OVERRIDES_FILE, text, strlen(text), false),
			 0);
	return overrides_load(s->fd, ret);
}

static void the_file_of_version_1_is_read_whole_and_written_alike(void **state)
{
	g_autofree char *text = NULL;
	assert_true(g_file_get_contents(TESTS_DIR "/golden/overrides-1.json", &text, NULL, NULL));
	json_auto_t *overrides = NULL;
	assert_int_equal(load(*state, text, &overrides), 0);

	auto_target_config w = {0};
	g_autofree char *error = NULL;
	assert_int_equal(target_config_override(&w, json_object_get(overrides, "app"), &error), 0);
	assert_true(w.enabled && w.paused && w.unwind == UNWIND_MODE_FP);
	assert_int_equal(w.selector.kind, SELECT_PID);
	assert_string_equal(w.selector.value, "4242");
	assert_true(g_str_has_suffix(w.selector.birth, "/81234"));
	assert_int_equal(w.frequency_hz, 499);
	assert_string_equal(w.threads[0], "io-*");
	assert_int_equal(w.until_ns, 1798233600000000000);

	g_autoptr(GBytes) written = overrides_encode(overrides);
	assert_string_equal(g_bytes_get_data(written, NULL), g_strchomp(text));
}

static void a_damaged_entry_costs_only_itself_and_the_file_is_kept(void **state)
{
	const struct scratch *s = *state;
	const char *text = "{\"targets\": {\"a\": {\"frequency\": 0}, \"../b\": {}, "
			   "\"c\": {\"enabled\": true}}}";
	json_auto_t *overrides = NULL;
	assert_int_equal(load(s, text, &overrides), 0);
	assert_int_equal(json_object_size(overrides), 1);
	assert_non_null(json_object_get(overrides, "c"));
	g_autofree char *kept = NULL;
	assert_int_equal(file_read(s->fd, LAYOUT_OVERRIDES_FILE ".damaged", 4096, &kept, NULL), 0);
	assert_string_equal(kept, text);
}

static void a_newer_file_is_refused(void **state)
{
	json_t *overrides;
	assert_int_equal(load(*state, "{\"version\": 2}", &overrides), -EPROTONOSUPPORT);
}

static void a_bad_option_is_named(void **state)
{
	static const char *const cases[][2] = {
		{"{\"frequency\": -5}", "frequency: "},
		{"{\"frequency\": 10001}", "frequency: "},
		{"{\"unwind\": \"dwarf\"}", "unwind: "},
		{"{\"threads\": [\"a\", 7]}", "threads: "},
		{"{\"selector\": {\"kind\": \"user\"}}", "selector: "},
		{"{\"selector\": {\"kind\": \"pid\"}}", "selector: "},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		json_auto_t *override = json_loads(cases[i][0], 0, NULL);
		auto_target_config w = {0};
		g_autofree char *error = NULL;
		assert_int_equal(target_config_override(&w, override, &error), -EINVAL);
		assert_true(g_str_has_prefix(error, cases[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_file_of_version_1_is_read_whole_and_written_alike),
		scratch_test(a_damaged_entry_costs_only_itself_and_the_file_is_kept),
		scratch_test(a_newer_file_is_refused),
		cmocka_unit_test(a_bad_option_is_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
