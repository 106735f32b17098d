/* The configuration of one target: its entry in the settings file, with profctl's override applied
 * on top. An override is a JSON object with the parameters of the Enable method and the keys
 * below. */
#pragma once

#include <jansson.h>

#include "bpf/shared/records.h"
#include "config/settings.h"
#include "service/select/selector_value.h"

#define OVERRIDE_ENABLED "enabled"
#define OVERRIDE_PAUSED "paused"
/* Distinguishes the selected process from a later one with the same pid. */
#define OVERRIDE_BIRTH "birth"
#define OVERRIDE_UNTIL "until_ns"        /* The time limit, in ns since 1970. */
#define OVERRIDE_AFTERWARDS "afterwards" /* The override that applies after that time. */

#define OVERRIDE_MAX_THREADS SETTINGS_MAX_ITEMS

struct target_config {
	bool enabled, paused, wall;
	struct selector selector;
	unsigned frequency_hz;
	enum unwind_mode unwind;
	char **threads;           /* The threads to record, or NULL for all. */
	int64_t until_ns;         /* 0: no limit. */
	char launcher[COMM_SIZE]; /* The name of threads to leave out, or "". */
};

void target_config_init(struct target_config *config, const struct settings *settings,
			const char *target);
void target_config_clear(struct target_config *config);
void target_config_copy(struct target_config *to, const struct target_config *from);
#define auto_target_config __attribute__((cleanup(target_config_clear))) struct target_config

/* Changes the fields that the override names. On failure *ret_error says what is wrong; the caller
 * g_free()s it. */
int target_config_override(struct target_config *config, const json_t *override, char **ret_error);
