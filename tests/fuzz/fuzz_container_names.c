/* Fuzzes what names a container: its cgroup's path, its runtime's records and its pod's name. */
#include <assert.h>
#include <glib.h>
#include <stdint.h>

#include "service/discovery/cgroup_role.h"
#include "service/discovery/container_record.h"
#include "service/discovery/container_workload.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void check_pod(const char *pod)
{
	g_autofree char *workload = container_workload_of_pod(pod);
	g_autofree char *of_static =
		container_workload_of_static_pod(pod, (char *[]){"node", NULL});
	assert(*workload && g_str_has_prefix(pod, workload));
	assert(*of_static && g_str_has_prefix(pod, of_static));
}

static void check_record(container_record_fn *parse, const char *text, unsigned runtime)
{
	struct container_record r = {0};
	bool is_named = parse(text, &(struct container_id){ID, runtime, .is_in_pod = true}, &r);
	assert(is_named ? r.name && *r.name : !r.name && !r.image && !r.pod);
	assert(!r.pod == !r.namespace);
	if (r.pod)
		check_pod(r.pod);
	container_record_clear(&r);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	struct cgroup_role role = cgroup_role_of(text, INSTANCE_OTHER);
	assert(role.kind == INSTANCE_OTHER ? !role.name : role.name && *role.name);
	g_free(role.name);
	if (*text)
		check_pod(text);
	check_record(container_record_from_oci, text, CONTAINER_CONTAINERD);
	check_record(container_record_from_oci, text, CONTAINER_CRIO);
	check_record(container_record_from_docker, text, CONTAINER_DOCKER);
	check_record(container_record_from_podman, text, CONTAINER_PODMAN);
	check_record(container_record_from_link, text, CONTAINER_CONTAINERD);
	g_free(container_record_docker_root(text));
	return 0;
}
