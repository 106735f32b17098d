#include <glib.h>

#include "query/report/debug_package.h"
#include "tests/unit/unit.h"

static void each_system_has_its_own_name_for_a_debug_package(void **state)
{
	static const struct {
		const char *package, *advice;
	} cases[] = {
		{"zlib1g", "install zlib1g-dbgsym"},
		{"libc6", "install libc6-dbg"},
		{"libc6-i386", "install libc6-i386-dbgsym"},
		{"python3.11-minimal", "install python3.11-dbg"},
		{"libpython3.13", "install python3.13-dbg"},
		{"python3-greenlet", "install python3-greenlet-dbgsym"},
		{"openjdk-21-jre-headless", "install openjdk-21-dbg"},
		{"debuginfod", "install debuginfod-dbgsym"},
		{"musl-dbg", "install musl-dbg"},
		{"xz-debuginfo", "install xz-debuginfo, or its subpackage's (rpm -qf names it)"},
		{"debuginfo", "install its -debuginfo package (rpm -qf names the package)"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *advice = debug_package_advice(cases[i].package);
		assert_string_equal(advice, cases[i].advice);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_system_has_its_own_name_for_a_debug_package),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
