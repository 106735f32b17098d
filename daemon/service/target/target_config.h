/* What is asked of one target: the settings file's entry with profctl's override on top. An
 * override is a JSON object with the parameters of Enable, and the keys below. */
#pragma once

#include <jansson.h>

#include "bpf/shared/records.h"
#include "config/settings.h"

#define WISH_ENABLED "enabled"
#define WISH_PAUSED "paused"
#define WISH_BIRTH "birth"           /* Tells a pid's process from a later one with that pid. */
#define WISH_UNTIL "until_ns"        /* Since 1970. */
#define WISH_AFTERWARDS "afterwards" /* The override that holds from then on. */

#define WISH_MAX_THREADS SETTINGS_MAX_ITEMS

struct selector {
	enum selector_kind kind;
	char *value; /* Normalized. NULL: there is no selector. */
	char *birth; /* Or NULL. */
};

struct wish {
	bool enabled, paused, wall;
	struct selector selector;
	unsigned frequency_hz;
	enum unwind_mode unwind;
	char **threads;           /* NULL for all. */
	int64_t until_ns;         /* 0: no limit. */
	char launcher[COMM_SIZE]; /* Or "". */
};

void wish_init(struct wish *w, const struct settings *settings, const char *target);
void wish_clear(struct wish *w);
void wish_copy(struct wish *to, const struct wish *from);
#define auto_wish __attribute__((cleanup(wish_clear))) struct wish

/* Changes what the override names. On failure *ret_error says what is wrong; the caller g_free()s
 * it. */
int wish_override(struct wish *w, const json_t *override, char **ret_error);

bool wish_selects_same(const struct wish *a, const struct wish *b);
/* As the socket has it; null if there is none. */
json_t *wish_selector_json(const struct selector *s);
