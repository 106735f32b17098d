/* profd.yaml, checked and with its defaults filled in. docs/settings.md describes each key. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

#define SETTINGS_DEFAULT_PATH "/etc/profd/profd.yaml"

enum selector_kind {
	SELECT_UNIT,
	SELECT_CGROUP,
	SELECT_PID,
	SELECT_COMM,
	SELECT_EXE,
	SELECT_ALL,
	N_SELECTOR_KINDS,
};

enum unwind_mode {
	UNWIND_MODE_AUTO,
	UNWIND_MODE_FP,
	N_UNWIND_MODES,
};

/* The words for them, in the file and on the socket. Both end with NULL. */
extern const char *const selector_kind_names[];
extern const char *const unwind_mode_names[];

/* Checks a selector's value and gives its usual form: "redis" is the unit "redis.service", and a
 * cgroup is a path from "/" with no slash at its end. On failure *ret_error says what is wrong. */
int selector_normalize(enum selector_kind kind, const char *value, char **ret, char **ret_error);

/* A limit of 0 is no limit. */
struct retention_settings {
	uint64_t max_age_ns;
	uint64_t max_bytes;
	uint64_t min_free_bytes;
	double min_free_share;
	/* These two are only over all targets. */
	uint64_t min_bytes; /* min_free takes the history no lower. */
	uint64_t max_pinned_bytes;
};

/* Which events pin the slots around them. */
struct incident_settings {
	double cpu_above_percent; /* 0: that rule is off. */
	uint64_t cpu_for_ns;
	bool unit_failed, oom_kill, signal;
	uint64_t window_ns;
};

struct target_settings {
	char *name;
	bool enabled;
	enum selector_kind selector_kind;
	char *selector;          /* Normalized; "" for all. */
	char *selector_written;  /* As the file has it, or NULL. */
	unsigned frequency_hz;   /* The target's own, or else the top-level one. */
	enum unwind_mode unwind; /* Likewise. */
	char **threads;          /* Thread ids and globs; NULL for every thread. */
	bool wall;
	struct retention_settings retention; /* Only the limits that the target sets itself. */
	struct incident_settings incidents;  /* Key by key, its own or else the top-level one. */
};

/* Each is NULL unless the file has it. Without `url` the host is in no fleet. */
struct clickhouse_settings {
	char *url, *database, *cluster;
	char **nodes;
	char *credentials_path, *ca_path;
};

struct settings {
	bool enabled;
	char *root_path;
	char *socket_path;
	char *group; /* Whose members may read. NULL: the group profd, where there is one. */
	unsigned frequency_hz;
	uint64_t slot_duration_ns;
	enum unwind_mode unwind;
	uint64_t max_wakeups;   /* A second on a CPU, beyond which wakers are sampled. 0: none. */
	uint64_t pack_after_ns; /* 0: never. */
	uint64_t memory_limit_bytes;
	struct retention_settings retention;
	struct incident_settings incidents;
	char **debug_dirs;      /* Where separate debug files are looked for. */
	char **debuginfod_urls; /* Empty: nothing is fetched. */
	char *host;             /* fleet.host, or else the host name. */
	uint64_t host_weight;
	struct clickhouse_settings clickhouse;
	char **labels; /* Names and values in turn, or NULL. */
	uint64_t push_interval_ns;
	uint64_t fleet_max_age_ns; /* 0: never. */
	GPtrArray *targets;        /* struct target_settings *, in the file's order. */
};

#define SETTINGS_MAX_TARGETS 256
#define SETTINGS_MAX_ITEMS 256 /* In a list, and of labels. */
#define SETTINGS_MAX_BYTES (256 << 10)
#define SETTINGS_MAX_DEPTH 16
#define SETTINGS_MAX_ANCHORS 1024

/* On failure *ret_error has a line per mistake, "FILE:LINE: KEY: what is wrong and what would be
 * right"; the caller g_free()s it. With a NULL path, reads SETTINGS_DEFAULT_PATH if it exists. */
int settings_load(const char *path, struct settings **ret, char **ret_error);
void settings_free(struct settings *s);
DEFINE_AUTO_FREE(settings)

/* The rules of that target, which need not be in the file. */
const struct incident_settings *settings_incidents(const struct settings *s, const char *target);

/* The effective settings as YAML that settings_load() reads back. The caller g_free()s it. */
char *settings_format(const struct settings *s);
