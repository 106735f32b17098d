#include "kernel/host/host_reach.h"

#include <linux/capability.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/own_container.h"
#include "kernel/host/host_check.h"

#define CAPABILITY(name) \
	CAP_##name, "CAP_" #name, "Run it as root; in a container, add the capability " #name "."

static void check_capabilities(GArray *results)
{
	static const struct {
		int number;
		const char *name, *remedy, *loss;
	} needs[] = {
		{CAPABILITY(SYS_PTRACE), "other users' programs have no function names"},
		{CAPABILITY(DAC_READ_SEARCH), "other users' programs have no function names"},
		{CAPABILITY(KILL), "a helper that hangs cannot be ended"},
	};
	/* Only root runs its helpers as another user. */
	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
		if (!host_check_has_capability(needs[i].number) &&
		    (needs[i].number != CAP_KILL || geteuid() == 0))
			host_check_add_note(results, "capabilities",
					    g_strdup_printf("%s is missing, so %s", needs[i].name,
							    needs[i].loss),
					    needs[i].remedy);
}

static void check_namespaces(GArray *results)
{
	if (own_container_has_pid_namespace())
		host_check_add_note(
			results, "pids",
			g_strdup("only the processes of this pid namespace can be recorded"),
			"To record the host, give the pod hostPID: true, or the container "
			"--pid=host.");

	if (own_container_has_cgroup_namespace() && !own_container_sees_all_cgroups())
		host_check_add_note(
			results, "cgroups",
			g_strdup("the host's cgroups are not mounted here, so its services have no "
				 "vitals and cannot be selected"),
			"Mount the host's /sys/fs/cgroup, read-only, at /host/sys/fs/cgroup.");
}

static void check_apparmor(GArray *results)
{
	g_autofree char *profile = own_container_default_apparmor_profile();
	if (profile)
		host_check_add_note(
			results, "apparmor",
			g_strdup_printf("the AppArmor profile %s hides the files of programs that "
					"run outside it, so they have no function names",
					profile),
			"Give the pod appArmorProfile: {type: Unconfined}, or the container "
			"--security-opt apparmor=unconfined.");
}

void host_reach_check(GArray *results)
{
	/* Someone who may not sample at all needs to hear only that. */
	if (!host_check_may_load_programs())
		return;
	check_capabilities(results);
	check_namespaces(results);
	check_apparmor(results);
}

void host_reach_warn(void)
{
	g_autoptr(GArray) results = host_check_results_new();
	host_reach_check(results);
	for (guint i = 0; i < results->len; i++) {
		const struct host_check_result *r =
			&g_array_index(results, struct host_check_result, i);
		log_warning("%s: %s. %s", r->check, r->detail, r->remedy);
	}
}
