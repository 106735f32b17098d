#include "../unit.h"

#include "kernel/cpus.h"
#include "kernel/probe.h"

static void kernels_that_can_freeze_are_refused_with_the_remedy(void **state)
{
	static const struct {
		const char *release, *version, *cause;
	} cases[] = {
		{"5.15.0-91-generic", "#101-Ubuntu SMP", "older than 6.1"},
		{"6.1.35", "#1 SMP", "freeze"},
		{"6.1.36", "#1 SMP", NULL},
		{"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", "freeze"},
		{"6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)", NULL},
		{"6.2.16", "#1 SMP", "freeze"},
		{"6.3.9-arch1-1", "#1 SMP", "freeze"},
		{"6.3.10", "#1 SMP", NULL},
		{"7.0", "", NULL},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GArray) results = probe_results_new();
		probe_kernel_version(results, cases[i].release, cases[i].version);
		g_autofree char *failure = probe_first_failure(results);
		if (!cases[i].cause) {
			assert_null(failure);
			continue;
		}
		assert_non_null(strstr(failure ? failure : "", cases[i].cause));
		assert_non_null(strstr(failure ? failure : "", "Boot Linux 6.1.36"));
	}
}

static void a_list_of_cpus_may_have_holes(void **state)
{
	g_autoptr(GArray) cpus = cpus_parse("0-2,5,8-9\n");
	static const int expected[] = {0, 1, 2, 5, 8, 9};
	assert_int_equal(cpus->len, G_N_ELEMENTS(expected));
	assert_memory_equal(cpus->data, expected, sizeof(expected));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernels_that_can_freeze_are_refused_with_the_remedy),
		cmocka_unit_test(a_list_of_cpus_may_have_holes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
