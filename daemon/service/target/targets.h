/* The targets by name: those in the settings, those that profctl has enabled, and those of which
 * only history is left. Keeps each one's recording in step with what is asked of it. */
#pragma once

#include "service/target/recording.h"

struct target {
	struct targets *all;
	char *name;
	struct target_config config; /* Not enabled while the top-level enable_profiler is off. */
	struct recording *recording;
	struct alarm expiry;
	uint64_t expiry_ns;
};

struct targets {
	const struct daemon_parts *parts;
	struct engine *engine;
	GTree *by_name; /* A target lives as long as the daemon. */
	json_t *overrides;
	int save_error;
	bool stopped;
};

/* Starts the recordings. On failure *ret_error says why; the caller g_free()s it. */
int targets_open(const struct daemon_parts *parts, struct engine *engine, struct targets **ret,
		 char **ret_error);
void targets_free(struct targets *all);
/* Passes what systemd announces on to each target. */
void targets_hear(struct targets *all, const struct unit_news *news);
/* Follows new settings. */
void targets_configure(struct targets *all);
/* Stops every recording for good, and calls back when all is on disk. */
void targets_stop(struct targets *all, done_fn *done, void *context);

/* NULL unless it has settings, an override or history. */
struct target *targets_find(struct targets *all, const char *name);
struct target *targets_add(struct targets *all, const char *name);
/* Those that targets_find() finds, by name. The caller unrefs the array. */
GPtrArray *targets_list(struct targets *all);

/* A copy, empty if there is none. */
json_t *target_override(const struct target *t);
/* The same, as it would be after `profctl disable`. */
json_t *target_disabled_override(const struct target *t);
/* Takes over a valid override, and acts on it. `found` is as for recording_set(). */
int target_set_override(struct target *t, json_t *override, const struct found *found);
/* Calls back when the overrides, and the target's slots that have ended, are on disk. */
void target_save(struct target *t, bool with_slots, done_fn *done, void *context);
