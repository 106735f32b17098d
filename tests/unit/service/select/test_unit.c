#include "tests/unit/unit.h"

#include <glib.h>

#include "service/select/unit.h"

static void a_cgroup_is_where_systemd_will_make_it(void **state)
{
	static const char *const cases[][3] = {
		{"system.slice", "redis.service", "/system.slice/redis.service"},
		{"system-getty.slice", "getty@tty1.service",
		 "/system.slice/system-getty.slice/getty@tty1.service"},
		{"-.slice", "init.scope", "/init.scope"},
		{"", "a-b-c.slice", "/a.slice/a-b.slice/a-b-c.slice"},
		{"", "-.slice", "/"},
		{"system.slice", "cpu.service", "/system.slice/_cpu.service"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *path = unit_cgroup_path(cases[i][0], cases[i][1]);
		assert_string_equal(path, cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cgroup_is_where_systemd_will_make_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
