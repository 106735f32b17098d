#include "tests/unit/unit.h"

#include <bpf/btf.h>
#include <errno.h>
#include <unistd.h>

#include "arch/kernel_facts.h"
#include "kernel/cpu/cpus.h"
#include "kernel/host/btf_needs.h"
#include "kernel/host/freeze.h"
#include "kernel/host/host_check.h"
#include "kernel/host/kernel_code.h"

struct names {
	const char *release, *version;
};

static const struct names fixed_by_release[] = {
	{"6.1.36", "#1 SMP"},
	{"6.3.10", "#1 SMP"},
	{"7.0", ""},
	{"6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)"},
	{"6.1.0-0.deb11.11-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-4~bpo11+1 (2023-08-08)"},
	{"6.12.38+deb13-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.12.38-1 (2025-07-16)"},
	{"6.8.0-31-generic", "#31-Ubuntu SMP PREEMPT_DYNAMIC"},
	{"6.1.56-82.125.amzn2023.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"6.4.0-150600.21-default", "#1 SMP PREEMPT_DYNAMIC"},
	{"6.12.0-55.9.1.el10_0.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"6.6.87.2-microsoft-standard-WSL2", "#1 SMP PREEMPT_DYNAMIC"},
};

static const struct names left_open[] = {
	{"6.1.35", "#1 SMP"},
	{"6.2.16", "#1 SMP"},
	{"6.3.9-arch1-1", "#1 SMP"},
	{"6.0.19", "#1 SMP"},
	{"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)"},
	{"5.10.0-32-cloud-amd64", "#1 SMP Debian 5.10.223-1 (2024-08-10)"},
	{"2.6.61-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)"},
	{"5.15.0-91-generic", "#101-Ubuntu SMP"},
	{"6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP PREEMPT_DYNAMIC"},
	{"6.1.0-1036-oem", "#36-Ubuntu SMP PREEMPT_DYNAMIC"},
	{"6.1.15-28.43.amzn2023.x86_64", "#1 SMP"},
	{"5.14.21-150500.55.65-default", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.15.0-200.131.27.el9uek.x86_64", "#2 SMP"},
	/* RHEL 9.0 to 9.6, two rebuilds, and CentOS Stream. */
	{"5.14.0-70.13.1.el9_0.x86_64", "#1 SMP PREEMPT"},
	{"5.14.0-162.6.1.el9_1.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-284.11.1.el9_2.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-362.8.1.el9_3.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-427.13.1.el9_4.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-503.11.1.el9_5.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-570.12.1.el9_6.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-362.24.1.el9_3.0.1.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-427.13.1.el9_4.cloud.1.0.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"5.14.0-511.el9.x86_64", "#1 SMP PREEMPT_DYNAMIC"},
	{"", ""},
};

static int mock_code(void)
{
	return mock_type(int);
}

static char *judge(const struct names *names)
{
	g_autoptr(GArray) results = host_check_results_new();
	host_check_freeze(results, names->release, names->version, mock_code);
	return host_check_first_failure(results);
}

static void assert_refused(const struct names *names, int in_code, const char *cause)
{
	will_return(mock_code, in_code);
	g_autofree char *failure = judge(names);
	assert_non_null(strstr(failure ? failure : "", cause));
	assert_non_null(strstr(failure ? failure : "", "Linux 6.1.36"));
}

static void a_release_that_has_the_fix_needs_no_look_at_its_code(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fixed_by_release); i++)
		assert_null(judge(&fixed_by_release[i]));
}

static void any_other_release_passes_only_if_its_code_shows_the_fix(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(left_open); i++) {
		will_return(mock_code, 1);
		assert_null(judge(&left_open[i]));
		assert_refused(&left_open[i], 0, "lacks the fix");
		assert_refused(&left_open[i], -ENOENT, "cannot be checked");
	}
}

static void only_a_whole_call_to_the_function_counts(void **state)
{
	/* nop; call .-0xfb; jmp .+0x105 */
	static const uint8_t code[] = {0x90, 0xe8, 0, 0xff, 0xff, 0xff, 0xe9, 0, 1, 0, 0};
	const uint64_t address = 0xffffffff81200000, called = address + 6 - 0x100;
	assert_true(arch_code_has_call(code, sizeof(code), address, called));
	assert_true(arch_code_has_call(code, 6, address, called));
	assert_false(arch_code_has_call(code, 5, address, called));
	assert_true(arch_code_has_call(code, sizeof(code), address, called + 9));
	assert_false(arch_code_has_call(code, sizeof(code), address, called + 16));
	assert_false(arch_code_has_call(code, sizeof(code), address, called - 1));
	assert_false(arch_code_has_call(code, sizeof(code), address, address + 11 + 0x100));
}

/* copy_to_user_nofault() still has the shape that its neighbour had before the fix. */
static void the_running_kernel_tells_fixed_code_from_unfixed(void **state)
{
	if (geteuid() != 0)
		skip();
	assert_int_equal(freeze_fixed_in_code(), 1);
	assert_int_equal(kernel_code_calls("copy_to_user_nofault", "nmi_uaccess_okay"), 0);
	assert_int_equal(kernel_code_calls("copy_from_user_nofault", "nmi_uaccess"), -ENOENT);
}

static void a_kernel_is_told_just_the_features_that_it_lacks(void **state)
{
	struct btf *btf = btf__new_empty();
	int word = btf__add_int(btf, "unsigned int", 4, 0);
	btf__add_enum(btf, "bpf_func_id", 4);
	btf__add_enum_value(btf, "BPF_FUNC_snprintf", 165);
	btf__add_enum_value(btf, "BPF_FUNC_task_pt_regs", 175);
	btf__add_typedef(btf, "btf_trace_task_rename", word);
	int randomized = btf__add_struct(btf, NULL, 4);
	btf__add_field(btf, "__state", word, 0, 0);
	btf__add_struct(btf, "task_struct", 4);
	btf__add_field(btf, NULL, randomized, 0, 0);
	g_autofree char *missing = btf_needs_unmet(btf);
	btf__free(btf);

	assert_true(
		g_str_has_prefix(missing, "bpf_loop, bpf_find_vma, bpf_ringbuf_reserve_dynptr, "));
	assert_non_null(strstr(missing, "the tracepoint cgroup_mkdir"));
	static const char *const present[] = {"snprintf", "task_pt_regs", "task_rename", "__state"};
	for (size_t i = 0; i < G_N_ELEMENTS(present); i++)
		assert_null(strstr(missing, present[i]));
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
		cmocka_unit_test(a_release_that_has_the_fix_needs_no_look_at_its_code),
		cmocka_unit_test(any_other_release_passes_only_if_its_code_shows_the_fix),
		cmocka_unit_test(only_a_whole_call_to_the_function_counts),
		cmocka_unit_test(the_running_kernel_tells_fixed_code_from_unfixed),
		cmocka_unit_test(a_kernel_is_told_just_the_features_that_it_lacks),
		cmocka_unit_test(a_list_of_cpus_may_have_holes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
