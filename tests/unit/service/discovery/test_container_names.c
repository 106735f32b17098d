#include <glib.h>

#include "service/discovery/cgroup_role.h"
#include "service/discovery/container_record.h"
#include "service/discovery/container_workload.h"
#include "tests/unit/unit.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "/kubepods/burstable/pod0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0"
#define POD_SLICE "kubepods-burstable-pod0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0.slice"
#define STATIC_POD "/kubepods/pod0f1e2d3c4b5a69788796a5b4c3d2e1f0"
#define TEN "aaaaaaaaaa"
#define FIFTY TEN TEN TEN TEN TEN

static void assert_role(const char *path, enum instance_kind outer, enum instance_kind kind,
			const char *name)
{
	struct cgroup_role role = cgroup_role_of(path, outer);
	assert_string_equal(role.name ?: path, name ?: path);
	assert_int_equal(role.kind, kind);
	g_free(role.name);
}

static void a_unit_is_named_as_systemctl_shows_it(void **state)
{
	static const char *const cases[][2] = {
		{"/system.slice/nginx.service", "nginx"},
		{"/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1"},
		{"/user.slice/user-0.slice/session-3.scope", "session-3.scope"},
		{"/system.slice/mnt-my\\x2ddisk.mount", "mnt-my\\x2ddisk.mount"},
		{"/system.slice/_memory.service", "memory"},
		{"/system.slice/__own.service", "_own"},
		{"/system.slice/php8.2-fpm.service", "php8.2-fpm"},
		{"/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope"},
		{"/" POD_SLICE "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope"},
		{"/system.slice/docker-" SHORT ".scope", "docker-" SHORT ".scope"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_role(cases[i][0], INSTANCE_OTHER, INSTANCE_UNIT, cases[i][1]);
		assert_role(cases[i][0], INSTANCE_UNIT, INSTANCE_UNIT, cases[i][1]);
		assert_role(cases[i][0], INSTANCE_CONTAINER, INSTANCE_OTHER, NULL);
	}
}

static void other_cgroups_are_no_homes(void **state)
{
	static const char *const paths[] = {
		"",
		"/",
		"/system.slice",
		"/.service",
		"/_.service",
		"/a b.service",
		"/nginx.service/workers",
		POD,
		POD "/crio-conmon-" ID,
		"/docker/" ID "0",
		"/libpod-" ID ".scope/container",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		assert_role(paths[i], INSTANCE_OTHER, INSTANCE_OTHER, NULL);
}

static void a_containers_cgroup_tells_its_runtime_pod_and_user(void **state)
{
	static const struct {
		const char *path;
		struct container_id id;
	} cases[] = {
		{"/system.slice/docker-" ID ".scope", {ID, CONTAINER_DOCKER}},
		{"/docker/" ID, {ID, CONTAINER_DOCKER | CONTAINER_CONTAINERD}},
		{"/libpod_parent/libpod-" ID, {ID, CONTAINER_PODMAN}},
		{"/system.slice/web.service/libpod-payload-" ID, {ID, CONTAINER_PODMAN}},
		{"/user.slice/user-7.slice/user@7.service/user.slice/user-8.slice/libpod-" ID
		 ".scope",
		 {ID, CONTAINER_PODMAN, .user = 7}},
		{"/system.slice/nerdctl-" ID ".scope", {ID, CONTAINER_CONTAINERD}},
		{"/kubelet.slice/kubelet-" POD_SLICE "/cri-containerd-" ID ".scope",
		 {ID, CONTAINER_CONTAINERD, true}},
		{"/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID,
		 {ID, CONTAINER_CONTAINERD, true}},
		{POD "/crio-" ID, {ID, CONTAINER_CRIO, true}},
		{STATIC_POD "/" ID, {ID, CONTAINER_DOCKER | CONTAINER_CONTAINERD, true, true}},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct container_id id;
		assert_true(container_id_parse(cases[i].path, &id));
		assert_string_equal(id.digits, ID);
		assert_int_equal(id.runtimes, cases[i].id.runtimes);
		assert_int_equal(id.is_in_pod, cases[i].id.is_in_pod);
		assert_int_equal(id.is_in_static_pod, cases[i].id.is_in_static_pod);
		assert_int_equal(id.user, cases[i].id.user);
		assert_role(cases[i].path, INSTANCE_CONTAINER, INSTANCE_CONTAINER, SHORT);
	}
}

static void a_pods_name_gives_its_workload(void **state)
{
	static const char *const cases[][2] = {
		{"web-7d4b9c8f6d-x2x9z", "web"},
		{"web-5f6b7c9-24567", "web"},
		{"my-web-2-66b6c48dd5-bcdfg", "my-web-2"},
		{"kube-proxy-8kq2w", "kube-proxy"},
		{"csi-nfs-8kq2w", "csi-nfs"},
		{"postgres-15-8kq2w", "postgres-15"},
		{"backup-29979360-q7w4z", "backup"},
		{"backup-1609459200-q7w4z", "backup"},
		{"db-0", "db"},
		{"db-15-112", "db-15"},
		{"redis", "redis"},
		{"my-redis", "my-redis"},
		{"-0", "-0"},
		{"-bcdfg", "-bcdfg"},
		{FIFTY "-7d4b9c8x2x9z", FIFTY},
		{FIFTY "-2997936x2x9z", FIFTY},
		{FIFTY "aaaaaa-7x2x9z", FIFTY "aaaaaa"},
		{FIFTY "aaaaaaa-x2x9z", FIFTY "aaaaaaa"},
		{FIFTY "-servicex2x9z", FIFTY "-service"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *workload = container_workload_of_pod(cases[i][0]);
		assert_string_equal(workload, cases[i][1]);
	}
}

static void a_static_pod_loses_its_nodes_name(void **state)
{
	static const char *const cases[][3] = {
		{"etcd-node-1", "node-1", "etcd"},
		{"etcd-node-1", "Node-1.example.org", "etcd"},
		{"etcd-ip-10-0-0-1.ec2.internal", "ip-10-0-0-1", "etcd"},
		{"web-web", "web", "web"},
		{"etcd-node-12", "node-1", "etcd-node-12"},
		{"etcd-", "", "etcd-"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		char *nodes[] = {"other", (char *)cases[i][1], NULL};
		g_autofree char *workload = container_workload_of_static_pod(cases[i][0], nodes);
		assert_string_equal(workload, cases[i][2]);
	}
}

/* `text` has ' for ". `expected` is "NAME IMAGE POD NAMESPACE", or NULL. */
static void assert_record(container_record_fn *parse, const char *path, const char *text,
			  const char *expected)
{
	struct container_id id;
	assert_true(container_id_parse(path, &id));
	g_autofree char *json = g_strdelimit(g_strdup(text), "'", '"');
	struct container_record r = {0};
	assert_int_equal(parse(json, &id, &r), expected != NULL);
	g_autofree char *found = g_strjoin(" ", r.name ?: "-", r.image ?: "-", r.pod ?: "-",
					   r.namespace ?: "-", NULL);
	assert_string_equal(found, expected ?: "- - - -");
	container_record_clear(&r);
}

#define KUBELET_KEYS                                                                \
	"'io.kubernetes.container.name': 'app', 'io.kubernetes.pod.name': 'db-0', " \
	"'io.kubernetes.pod.namespace': 'shop'"

static void a_container_cannot_claim_a_pod(void **state)
{
	const char *docker =
		"{'Name': '/web', 'Config': {'Image': 'i', 'Labels': {" KUBELET_KEYS "}}}";
	assert_record(container_record_from_docker, "/docker/" ID, docker, "web i - -");
	assert_record(container_record_from_docker, POD "/" ID, docker, "app i db-0 shop");
	const char *crio = "{'annotations': {'io.kubernetes.cri.container-name': 'x', "
			   "'io.kubernetes.cri.sandbox-name': 'x', "
			   "'io.kubernetes.cri.sandbox-namespace': 'x', " KUBELET_KEYS "}}";
	assert_record(container_record_from_oci, POD "/crio-" ID, crio, "app - db-0 shop");
}

static void odd_values_elsewhere_do_not_cost_the_name(void **state)
{
	assert_record(container_record_from_oci, "/default/" ID,
		      "{'hard': 18446744073709551615, 'env': ['\\u0000'], 'annotations': "
		      "{'nerdctl/name': 'web'}}",
		      "web - - -");
	static const char *const nameless[] = {"", "[]", "{'Name': 7}", "{'Name': '/'}",
					       "{'Name': '/web'"};
	for (size_t i = 0; i < G_N_ELEMENTS(nameless); i++)
		assert_record(container_record_from_docker, "/docker/" ID, nameless[i], NULL);
}

static void podmans_entry_is_found_among_others_that_mention_its_id(void **state)
{
	g_autoptr(GString) list = g_string_new("[");
	for (int i = 0; i < 1000; i++)
		g_string_append_printf(list, "{'id':'%064d','names':['c%d'],'flags':{}},", i, i);
	g_string_append(list,
			"{'id':'1','names':['" ID "'],'metadata':'{\\'id\\':\\'" ID "\\'}'},");
	assert_record(container_record_from_podman, "/libpod-" ID, list->str, NULL);
	g_string_append(list, "{'flags': {}, 'id': '" ID
			      "', 'names': ['web'], 'metadata': '{\\'image-name\\':\\'i\\'}'}]");
	assert_record(container_record_from_podman, "/libpod-" ID, list->str, "web i - -");
}

static void a_link_to_a_log_names_only_its_own_container(void **state)
{
	assert_record(container_record_from_link, POD "/" ID, "db-0_shop_my-app-" ID ".log",
		      "my-app - db-0 shop");
	static const char *const others[] = {"db-0_shop_app-" SHORT ".log", "db-0_app-" ID ".log",
					     "_shop_app-" ID ".log", "db-0_shop_app-" ID, ID};
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		assert_record(container_record_from_link, POD "/" ID, others[i], NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_unit_is_named_as_systemctl_shows_it),
		cmocka_unit_test(other_cgroups_are_no_homes),
		cmocka_unit_test(a_containers_cgroup_tells_its_runtime_pod_and_user),
		cmocka_unit_test(a_pods_name_gives_its_workload),
		cmocka_unit_test(a_static_pod_loses_its_nodes_name),
		cmocka_unit_test(a_container_cannot_claim_a_pod),
		cmocka_unit_test(odd_values_elsewhere_do_not_cost_the_name),
		cmocka_unit_test(podmans_entry_is_found_among_others_that_mention_its_id),
		cmocka_unit_test(a_link_to_a_log_names_only_its_own_container),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
