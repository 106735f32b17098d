/* The table of targets, by name. It has those in the settings file, those that profctl has enabled,
 * and those of which only history is left. This module works out each target's configuration from
 * the settings and its override, applies that to the target's recording, and enforces time
 * limits. */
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
/* Applies the current settings to every target, and adds the targets that are new in them. */
void targets_configure(struct targets *all);
/* Stops every recording permanently, and calls `done` when all slots have been written. */
void targets_stop(struct targets *all, done_fn *done, void *context);

/* Returns the target, or NULL if it has neither a selector (from the settings or an override) nor
 * any history. */
struct target *targets_find(struct targets *all, const char *name);
/* Returns the target of that name, creating it if necessary. */
struct target *targets_add(struct targets *all, const char *name);
/* Returns the targets that targets_find() would find, sorted by name. The caller unrefs the
 * array. */
GPtrArray *targets_list(struct targets *all);

/* Returns a copy of the target's override, or an empty object if it has none. */
json_t *target_override(const struct target *t);
/* Returns a copy of the override as it would be after `profctl disable`. */
json_t *target_disabled_override(const struct target *t);
/* Takes ownership of `override`, which must be valid, and applies it. `found` is as for
 * recording_set(). */
int target_set_override(struct target *t, json_t *override, const struct found *found);
/* Writes the overrides file and then calls `done`. If `with_slots`, it also waits until the
 * target's slots that have ended are written. Otherwise `done` may be NULL. */
void target_save(struct target *t, bool with_slots, done_fn *done, void *context);
