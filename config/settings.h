/* The settings from profd.yaml, validated and with defaults filled in. docs/settings.md describes
 * each key. */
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
	SELECT_CONTAINER,
	N_SELECTOR_KINDS,
};

enum unwind_mode {
	UNWIND_MODE_AUTO,
	UNWIND_MODE_FP,
	N_UNWIND_MODES,
};

/* The names of the two enums' values, in the file and on the socket. Both arrays end with NULL. */
extern const char *const selector_kind_names[];
extern const char *const unwind_mode_names[];

/* Checks a selector's value and puts its normalized form in *ret: the unit "redis" becomes
 * "redis.service", and a cgroup becomes a path from "/" with no trailing slash. On failure
 * *ret_error says what is wrong. */
int selector_normalize(enum selector_kind kind, const char *value, char **ret, char **ret_error);
/* Returns whether the value of a unit or cgroup selector has one of a glob's special characters. */
bool selector_has_glob(const char *value);
/* Returns whether the name ends like that of a unit that can have processes. */
bool selector_has_unit_suffix(const char *name);

/* A limit of 0 is no limit. */
struct retention_settings {
	uint64_t max_age_ns;
	uint64_t max_bytes;
	uint64_t min_free_bytes;
	double min_free_share;
	/* These two apply only to all targets together. */
	uint64_t min_bytes; /* min_free never shrinks the history below this. */
	uint64_t max_pinned_bytes;
};

/* The rules that say which events pin the slots around them. */
struct incident_settings {
	double cpu_above_percent; /* 0 turns the CPU rule off. */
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
	enum unwind_mode unwind; /* Also inherited from the top level if unset. */
	char **threads;          /* Thread ids and globs; NULL for every thread. */
	bool wall;
	struct retention_settings retention; /* Only the limits that the target sets itself. */
	/* Each key that the target does not set has its top-level value. */
	struct incident_settings incidents;
};

/* Each field is NULL unless the file sets it. Without `url` the host is in no fleet. */
struct clickhouse_settings {
	char *url, *database, *cluster;
	char **nodes;
	char *credentials_path, *ca_path;
};

/* Where the container runtimes keep the files that name their containers. */
struct container_settings {
	char **containerd_dirs, **docker_dirs, **docker_configs;
	char **storage_dirs; /* Of Podman and CRI-O. */
	char **log_dirs;     /* Of the kubelet's links to the containers' logs. */
};

struct settings {
	bool enabled;
	char *root_path;
	char *socket_path;
	/* The group whose members may read profiles. NULL means the group profd, if it exists. */
	char *group;
	unsigned frequency_hz;
	uint64_t slot_duration_ns;
	enum unwind_mode unwind;
	/* The wakeups per second on one CPU above which wakers are recorded in only some slots. 0
	 * means no limit. */
	uint64_t max_wakeups;
	uint64_t pack_after_ns; /* 0 means that slots are never packed. */
	uint64_t memory_limit_bytes;
	struct retention_settings retention;
	struct incident_settings incidents;
	struct container_settings containers;
	char **debug_dirs;      /* Where separate debug files are looked for. */
	char **debuginfod_urls; /* If empty, nothing is downloaded. */
	char *host;             /* fleet.host, or else the host name. */
	uint64_t host_weight;
	struct clickhouse_settings clickhouse;
	char **labels; /* Alternating names and values, or NULL. */
	uint64_t push_interval_ns;
	uint64_t fleet_max_age_ns; /* 0 means no limit. */
	GPtrArray *targets;        /* struct target_settings *, in the file's order. */
};

#define SETTINGS_MAX_TARGETS 256
#define SETTINGS_MAX_ITEMS 256 /* The most entries in a list, a section or the labels. */
#define SETTINGS_MAX_BYTES (256 << 10)
#define SETTINGS_MAX_DEPTH 16
#define SETTINGS_MAX_ANCHORS 1024

/* On failure *ret_error has a line per mistake, "FILE:LINE: KEY: what is wrong and what would be
 * right"; the caller g_free()s it. With a NULL path, reads SETTINGS_DEFAULT_PATH if it exists. */
int settings_load(const char *path, struct settings **ret, char **ret_error);
void settings_free(struct settings *s);
DEFINE_AUTO_FREE(settings)

/* Returns the target's incident rules, or the top-level ones if the target is not in the file. */
const struct incident_settings *settings_incidents(const struct settings *s, const char *target);

/* Returns the effective settings as YAML that settings_load() can read back. The caller g_free()s
 * it. */
char *settings_format(const struct settings *s);
