/* Describes the keys of the settings file. Reading, defaults, suggestions and printing all follow
 * these tables, so a new key is a row in keys.c and a field in settings.h. */
#pragma once

#include "config/settings.h"

struct key;

/* A kind of single value. */
struct value_type {
	/* Sets the field, or returns what is wrong. The caller g_free()s that. */
	char *(*parse)(const struct key *key, const char *text, void *field);
	/* Text that `parse` reads back, or NULL if the field is not set. */
	char *(*format)(const struct key *key, const void *field);
	bool owns_string;
};

extern const struct value_type value_bool, value_count, value_duration, value_size, value_frequency,
	value_unwind, value_free_space, value_cpu_level, value_text, value_path, value_url,
	value_server_url, value_sql_name, value_selector;

enum key_shape {
	KEY_VALUE,   /* One `type`. */
	KEY_LIST,    /* A char ** of a `type` that owns a string. */
	KEY_LABELS,  /* The same, with a name before each value. */
	KEY_SECTION, /* More `keys`, whose offsets count from this one's. */
	KEY_TARGETS, /* A GPtrArray of struct target_settings, each a section of `keys`. */
};

/* A table of these ends with a NULL name. */
struct key {
	const char *name;
	enum key_shape shape;
	size_t offset;
	const struct value_type *type;
	const struct key *keys;
	const char *preset; /* The default, as it would be written. */
	uint64_t min, max;  /* Of a number, or of a string's length. A max of 0 is none. */
	uint64_t min_bare;  /* A smaller amount needs its unit: its writer likely meant another. */
	const char *unlimited; /* If set, a word such as this one stores 0. */
	enum selector_kind selector_kind;
	bool required; /* In a section that is not empty. */
	bool early;    /* Is read before its neighbours, which take defaults from it. */
};

extern const struct key settings_keys[];

/* Gives each field that has a default that default. `base` is zeroed. */
void keys_preset(const struct key *keys, void *base);
/* Frees what the fields own. */
void keys_clear(const struct key *keys, void *base);

/* "did you mean X?" if one of `words` is close to `word`, or else "use one of A, B, C". */
char *keys_suggest(const char *word, const char *const words[]);
