#include "config/keys.h"

#include <assert.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/text/parse.h"

#define TOP(field) .offset = offsetof(struct settings, field)
#define TARGET(field) .offset = offsetof(struct target_settings, field)
#define RETENTION(field) .offset = offsetof(struct retention_settings, field)
#define INCIDENTS(field) .offset = offsetof(struct incident_settings, field)
#define CLICKHOUSE(field) .offset = offsetof(struct clickhouse_settings, field)
#define PLACES(field) \
	KEY_LIST, .offset = offsetof(struct container_settings, field), .type = &value_path
#define SELECTOR(kind) .type = &value_selector, .selector_kind = (kind)
/* Small values of these keys need a unit. Otherwise "max_age: 30" would delete all but half a
 * minute of history, and "min_free: 500" would keep only 500 bytes free. */
#define AGE .type = &value_duration, .min_bare = 3600 * NSEC_PER_SEC
#define FREE_SPACE .type = &value_free_space, .min_bare = 1 << 20
#define MAX_SOCKET_PATH (sizeof(((struct sockaddr_un *)NULL)->sun_path) - 1)

static const struct key retention_keys[] = {
	{"max_age", RETENTION(max_age_ns), AGE, .preset = "7d", .unlimited = "never"},
	{"max_size", RETENTION(max_bytes), .type = &value_size, .preset = "5GiB", .min = 64 << 10,
	 .unlimited = "none"},
	{"min_free", FREE_SPACE, .preset = "5%", .unlimited = "none"},
	{"min_size", RETENTION(min_bytes), .type = &value_size, .preset = "256MiB", .min = 64 << 10,
	 .unlimited = "none"},
	{"max_pinned", RETENTION(max_pinned_bytes), .type = &value_size, .preset = "512MiB",
	 .min = 64 << 10, .unlimited = "none"},
	{0},
};

/* A target's own limits have no defaults, since the limits over all targets apply anyway. */
static const struct key target_retention_keys[] = {
	{"max_age", RETENTION(max_age_ns), AGE, .unlimited = "never"},
	{"max_size", RETENTION(max_bytes), .type = &value_size, .min = 64 << 10,
	 .unlimited = "none"},
	{"min_free", FREE_SPACE, .unlimited = "none"},
	{0},
};

static const struct key incident_keys[] = {
	{"cpu_above", INCIDENTS(cpu_above_percent), .type = &value_cpu_level, .preset = "off",
	 .unlimited = "off"},
	{"cpu_for", INCIDENTS(cpu_for_ns), .type = &value_duration, .preset = "10s"},
	{"unit_failed", INCIDENTS(unit_failed), .type = &value_bool, .preset = "true"},
	{"oom_kill", INCIDENTS(oom_kill), .type = &value_bool, .preset = "true"},
	{"signal", INCIDENTS(signal), .type = &value_bool, .preset = "true"},
	{"window", INCIDENTS(window_ns), .type = &value_duration, .preset = "1m"},
	{0},
};

static const struct key container_keys[] = {
	{"containerd_dirs", PLACES(containerd_dirs),
	 .preset = "/run/containerd /run/k3s/containerd /run/k0s/containerd "
		   "/var/snap/microk8s/common/run/containerd"},
	{"docker_dirs", PLACES(docker_dirs),
	 .preset = "/var/lib/docker /var/snap/docker/common/var-lib-docker"},
	{"docker_configs", PLACES(docker_configs), .preset = "/etc/docker/daemon.json"},
	{"storage_dirs", PLACES(storage_dirs),
	 .preset = "/var/lib/containers/storage /run/containers/storage"},
	{"log_dirs", PLACES(log_dirs), .preset = "/var/log/containers"},
	{0},
};

static const struct key target_keys[] = {
	{"unit", SELECTOR(SELECT_UNIT)},
	{"cgroup", SELECTOR(SELECT_CGROUP)},
	{"container", SELECTOR(SELECT_CONTAINER)},
	{"pid", SELECTOR(SELECT_PID)},
	{"comm", SELECTOR(SELECT_COMM)},
	{"exe", SELECTOR(SELECT_EXE)},
	{"all", SELECTOR(SELECT_ALL)},
	{"enable_profiler", TARGET(enabled), .type = &value_bool, .preset = "true"},
	{"frequency", TARGET(frequency_hz), .type = &value_frequency},
	{"unwind", TARGET(unwind), .type = &value_unwind},
	{"threads", KEY_LIST, TARGET(threads), .type = &value_text, .max = 255},
	{"wall", TARGET(wall), .type = &value_bool},
	{"retention", KEY_SECTION, TARGET(retention), .keys = target_retention_keys},
	{"incidents", KEY_SECTION, TARGET(incidents), .keys = incident_keys},
	{0},
};

static const struct key clickhouse_keys[] = {
	{"url", CLICKHOUSE(url), .type = &value_server_url, .required = true},
	{"database", CLICKHOUSE(database), .type = &value_sql_name, .max = 128},
	{"cluster", CLICKHOUSE(cluster), .type = &value_sql_name, .max = 128},
	{"nodes", KEY_LIST, CLICKHOUSE(nodes), .type = &value_server_url},
	{"credentials_file", CLICKHOUSE(credentials_path), .type = &value_path},
	{"ca_file", CLICKHOUSE(ca_path), .type = &value_path},
	{0},
};

static const struct key fleet_keys[] = {
	{"clickhouse", KEY_SECTION, TOP(clickhouse), .keys = clickhouse_keys},
	{"host", TOP(host), .type = &value_text, .max = 255},
	{"host_weight", TOP(host_weight), .type = &value_count, .preset = "1", .min = 1,
	 .max = 1000000},
	{"labels", KEY_LABELS, TOP(labels), .type = &value_text, .max = 255},
	{"push_interval", TOP(push_interval_ns), .type = &value_duration, .preset = "10s",
	 .min = 100 * NSEC_PER_MSEC, .max = 3600 * NSEC_PER_SEC},
	{"max_age", TOP(fleet_max_age_ns), AGE, .preset = "30d",
	 .max = NSEC_PER_SEC * 31557600 * 10, .unlimited = "never"},
	{0},
};

const struct key settings_keys[] = {
	{"enable_profiler", TOP(enabled), .type = &value_bool, .preset = "true"},
	{"root_path", TOP(root_path), .type = &value_path, .preset = "/var/lib/profd"},
	{"socket", TOP(socket_path), .type = &value_path, .preset = "/run/profd/profd.sock",
	 .max = MAX_SOCKET_PATH},
	{"group", TOP(group), .type = &value_text, .max = 255},
	{"frequency", TOP(frequency_hz), .type = &value_frequency, .preset = "99"},
	{"slot_duration", TOP(slot_duration_ns), .type = &value_duration, .preset = "1s",
	 .min = 100 * NSEC_PER_MSEC, .max = 3600 * NSEC_PER_SEC},
	{"unwind", TOP(unwind), .type = &value_unwind, .preset = "auto"},
	{"max_wakeups", TOP(max_wakeups), .type = &value_count, .preset = "50000", .min = 1,
	 .max = 1000000000, .unlimited = "none"},
	{"pack_after", TOP(pack_after_ns), .type = &value_duration, .preset = "10m",
	 .unlimited = "never"},
	{"memory_limit", TOP(memory_limit_bytes), .type = &value_size, .preset = "256MiB",
	 .min = 32 << 20},
	{"retention", KEY_SECTION, TOP(retention), .keys = retention_keys},
	{"incidents", KEY_SECTION, TOP(incidents), .keys = incident_keys, .early = true},
	{"debug_dirs", KEY_LIST, TOP(debug_dirs), .type = &value_path, .preset = "/usr/lib/debug"},
	{"debuginfod_urls", KEY_LIST, TOP(debuginfod_urls), .type = &value_url, .preset = ""},
	{"containers", KEY_SECTION, TOP(containers), .keys = container_keys},
	{"targets", KEY_TARGETS, TOP(targets), .keys = target_keys},
	{"fleet", KEY_SECTION, .keys = fleet_keys},
	{0},
};

static void target_free(void *target)
{
	struct target_settings *t = target;
	keys_clear(target_keys, t);
	g_free(t->name);
	g_free(t->selector);
	g_free(t->selector_written);
	g_free(t);
}

void keys_preset(const struct key *keys, void *base)
{
	for (const struct key *key = keys; key->name; key++) {
		void *field = (char *)base + key->offset;
		if (key->shape == KEY_SECTION) {
			keys_preset(key->keys, field);
		} else if (key->shape == KEY_TARGETS) {
			*(GPtrArray **)field = g_ptr_array_new_with_free_func(target_free);
		} else if (key->preset && key->shape == KEY_LIST) {
			*(char ***)field = g_strsplit(key->preset, " ", -1);
		} else if (key->preset) {
			const char *error = key->type->parse(key, key->preset, field);
			assert(!error);
		}
	}
}

void keys_clear(const struct key *keys, void *base)
{
	for (const struct key *key = keys; key->name; key++) {
		void *field = (char *)base + key->offset;
		if (key->shape == KEY_SECTION)
			keys_clear(key->keys, field);
		else if (key->shape == KEY_TARGETS)
			g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
		else if (key->shape != KEY_VALUE)
			g_clear_pointer((char ***)field, g_strfreev);
		else if (key->type->owns_string)
			g_clear_pointer((char **)field, g_free);
	}
}

char *keys_suggest(const char *word, const char *const words[])
{
	const char *nearest = parse_nearest(word, words);
	if (nearest)
		return g_strdup_printf("did you mean %s?", nearest);
	g_autofree char *list = g_strjoinv(", ", (char **)words);
	return g_strdup_printf("use one of %s", list);
}
