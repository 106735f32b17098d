#include "kernel/host/host_check.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/os/file.h"
#include "bpf/shared/records.h"
#include "kernel/host/btf_needs.h"
#include "kernel/host/freeze.h"
#include "kernel/timer/timers.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static void clear_result(gpointer result)
{
	g_free(((struct host_check_result *)result)->detail);
}

GArray *host_check_results_new(void)
{
	GArray *results = g_array_new(FALSE, FALSE, sizeof(struct host_check_result));
	g_array_set_clear_func(results, clear_result);
	return results;
}

void host_check_add(GArray *results, const char *check, bool ok, char *detail, const char *remedy)
{
	struct host_check_result result = {check, ok, detail, ok ? "" : remedy};
	g_array_append_val(results, result);
}

void host_check_add_note(GArray *results, const char *check, char *detail, const char *remedy)
{
	struct host_check_result result = {check, true, detail, remedy};
	g_array_append_val(results, result);
}

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("PROFD_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

static void probe_features(GArray *results)
{
	struct btf *btf = btf__parse_raw(BTF_PATH);
	host_check_add(
		results, "btf", btf,
		btf ? g_strdup("the kernel gives BTF in " BTF_PATH)
		    : g_strdup_printf("the kernel gives no BTF (" BTF_PATH ": %s)",
				      g_strerror(errno)),
		"Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as Debian's are, and mount "
		"/sys.");
	if (!btf)
		return;
	g_autofree char *missing = btf_needs_unmet(btf);
	btf__free(btf);
	host_check_add(
		results, "features", !missing,
		missing ? g_strdup_printf("the kernel lacks %s", missing)
			: g_strdup("the kernel has every BPF feature that is needed"),
		"Boot Linux 6.1 or later built with CONFIG_BPF_EVENTS=y and CONFIG_CGROUPS=y, or a "
		"vendor's kernel with these features.");
}

void host_check_freeze(GArray *results, const char *release, const char *version,
		       int (*fixed_in_code)(void))
{
	bool by_release = freeze_fixed_in_release(release, version);
	int r = by_release ? 1 : fixed_in_code();
	char *detail;
	if (r > 0)
		detail =
			g_strdup_printf("Linux %s has the fix to copy_from_user_nofault, as its %s "
					"shows",
					release, by_release ? "version" : "code");
	else if (r == 0)
		detail = g_strdup_printf(
			"Linux %s lacks the fix to copy_from_user_nofault, so it may "
			"freeze when BPF reads a process's memory",
			release);
	else
		detail = g_strdup_printf(
			"Linux %s may freeze when BPF reads a process's memory: its "
			"code cannot be checked for the fix to "
			"copy_from_user_nofault (%s)",
			release, g_strerror(-r));
	host_check_add(
		results, "kernel", r > 0, detail,
		"Boot your vendor's latest kernel, Linux 6.1.36 or a later 6.1, or 6.3.10 or "
		"anything later.");
}

bool host_check_has_capability(int number)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
	syscall(SYS_capget, &header, data);
	return data[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number);
}

bool host_check_may_load_programs(void)
{
	return host_check_has_capability(CAP_SYS_ADMIN) ||
	       (host_check_has_capability(CAP_BPF) && host_check_has_capability(CAP_PERFMON));
}

static void probe_privilege(GArray *results)
{
	bool ok = host_check_may_load_programs();
	host_check_add(
		results, "privilege", ok,
		g_strdup(ok ? "may load BPF programs"
			    : "no permission to load BPF programs (CAP_SYS_ADMIN is missing)"),
		"Run it as root, for example with sudo; in a container, add the capability "
		"SYS_ADMIN.");

	const char *missing = !host_check_has_capability(CAP_SETUID)   ? "CAP_SETUID"
			      : !host_check_has_capability(CAP_SETGID) ? "CAP_SETGID"
								       : NULL;
	if (missing && geteuid() == 0)
		host_check_add(
			results, "helpers", false,
			g_strdup_printf("the helpers cannot give up root (%s is missing)", missing),
			"Add the capabilities SETUID and SETGID.");
}

static void probe_timer(GArray *results)
{
	auto_close int fd = timers_open_one(sched_getcpu(), NSEC_PER_SEC);
	host_check_add(
		results, "perf_events", fd >= 0,
		fd >= 0 ? g_strdup("cpu-clock sampling works")
			: g_strdup_printf("cannot open a cpu-clock event: %s", g_strerror(-fd)),
		fd == -EACCES || fd == -EPERM
			? "Run it as root with CAP_SYS_ADMIN, and let any seccomp filter pass "
			  "perf_event_open."
			: "Boot a kernel built with CONFIG_PERF_EVENTS=y.");
}

/* Returns the number in a sysctl file, or UINT_MAX if it cannot be read. */
static unsigned read_limit(const char *path)
{
	g_autofree char *text = NULL;
	return file_read(AT_FDCWD, path, 32, &text, NULL) < 0 ? UINT_MAX : strtoul(text, NULL, 10);
}

unsigned host_check_max_sample_rate(void)
{
	return read_limit("/proc/sys/kernel/perf_event_max_sample_rate");
}

/* The kernel refuses to create a stack map that is deeper than perf_event_max_stack. */
static void probe_stack_depth(GArray *results)
{
	unsigned depth = read_limit("/proc/sys/kernel/perf_event_max_stack");
	if (depth < KERNEL_MAX_FRAMES)
		host_check_add(
			results, "stack_depth", false,
			g_strdup_printf("the kernel walks only %u frames of a stack", depth),
			"Run: sysctl kernel.perf_event_max_stack=" G_STRINGIFY(KERNEL_MAX_FRAMES));
}

GArray *host_check_all(void)
{
	GArray *results = host_check_results_new();
	struct utsname names = {0};
	uname(&names);
	libbpf_set_print(print_libbpf);
	probe_features(results);
	/* The privilege is checked before the freeze, because only the first failure is reported
	 * and reading the kernel's code needs privilege. */
	probe_privilege(results);
	host_check_freeze(results, names.release, names.version, freeze_fixed_in_code);
	probe_timer(results);
	probe_stack_depth(results);
	return results;
}

char *host_check_first_failure(const GArray *results)
{
	for (guint i = 0; i < results->len; i++) {
		const struct host_check_result *r =
			&g_array_index(results, struct host_check_result, i);
		if (!r->ok)
			return g_strdup_printf("%s. %s", r->detail, r->remedy);
	}
	return NULL;
}
