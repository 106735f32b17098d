#include "tests/unit/unit.h"

#include <glib.h>

#include "service/select/pattern.h"

static void a_glob_covers_what_is_at_or_beneath_a_match(void **state)
{
	static const struct {
		enum selector_kind kind;
		char *glob, *path;
		bool covers;
	} cases[] = {
		{SELECT_UNIT, "web*", "/system.slice/web-1.service", true},
		{SELECT_UNIT, "web-?", "/system.slice/web-1.service/worker", true},
		{SELECT_UNIT, "web-[2-9]", "/system.slice/web-1.service", false},
		{SELECT_UNIT, "web*", "/web", false},
		{SELECT_UNIT, "web*.service", "/web.scope", false},
		{SELECT_UNIT, "cpu*", "/system.slice/_cpu.service", true},
		{SELECT_UNIT, "sys*", "/system.slice/web.service", false},
		{SELECT_UNIT, "user-*.slice", "/user.slice/user-7.slice/session-1.scope", true},
		{SELECT_UNIT, "a\\x2db@*", "/a\\x2db@1.service", true},
		{SELECT_UNIT, "a\\x2db@*", "/ax2db@1.service", false},
		{SELECT_CGROUP, "/a/*/c", "/a/b/c/d", true},
		{SELECT_CGROUP, "/a/*/c", "/a/b/b/c", false},
		{SELECT_CGROUP, "/a[1]", "/a[1]", true},
		{SELECT_CGROUP, "/*", "/", false},
		{SELECT_CGROUP, "/*", "", false},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		if (pattern_covers(&(struct selector){cases[i].kind, cases[i].glob},
				   &(struct instance){.path = cases[i].path}) != cases[i].covers)
			fail_msg("%s and %s", cases[i].glob, cases[i].path);
}

static void a_container_selector_covers_the_units_inside_and_no_unit_of_its_name(void **state)
{
	struct instance web = {INSTANCE_CONTAINER, .path = "/docker/1", .service = "web"};
	struct instance inside = {INSTANCE_UNIT, .path = "/docker/1/a.service", &web, "a"};
	struct instance unit = {INSTANCE_UNIT, .path = "/web.service", .service = "web"};
	struct selector selector = {SELECT_CONTAINER, "w*"};
	assert_true(pattern_covers(&selector, &inside));
	assert_false(pattern_covers(&selector, &unit));
}

static void a_name_in_another_folder_comes_near(void **state)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_ptr_array_add(names, "/system.slice/cron.service");
	g_ptr_array_add(names, "/system.slice/nginx.service");
	g_autofree char *nearest =
		pattern_nearest(&(struct selector){SELECT_CGROUP, "/*nginx*"}, names);
	assert_string_equal(nearest, "/system.slice/nginx.service");
	assert_null(pattern_nearest(&(struct selector){SELECT_CGROUP, "/x/*"}, names));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_glob_covers_what_is_at_or_beneath_a_match),
		cmocka_unit_test(
			a_container_selector_covers_the_units_inside_and_no_unit_of_its_name),
		cmocka_unit_test(a_name_in_another_folder_comes_near),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
