/* Describes the keys of the settings file. Reading, defaults, suggestions and printing all follow
 * these tables, so a new key is a row in keys.c and a field in settings.h. */
#pragma once

#include "config/settings.h"

struct key;

/* A type of scalar value, such as a duration or a path. values.c defines them. */
struct value_type {
	/* Sets the field and returns NULL, or returns an error message that the caller
	 * g_free()s. */
	char *(*parse)(const struct key *key, const char *text, void *field);
	/* Returns text that `parse` accepts, or NULL if the field is not set. */
	char *(*format)(const struct key *key, const void *field);
	bool owns_string;
};

extern const struct value_type value_bool, value_count, value_duration, value_size, value_frequency,
	value_unwind, value_free_space, value_cpu_level, value_text, value_path, value_url,
	value_server_url, value_sql_name, value_selector;

enum key_shape {
	KEY_VALUE,   /* A single value of `type`. */
	KEY_LIST,    /* A char ** of values whose `type` owns a string. */
	KEY_LABELS,  /* Like KEY_LIST, with a name before each value. */
	KEY_SECTION, /* Nested `keys`, whose offsets are relative to this key's. */
	KEY_TARGETS, /* A GPtrArray of struct target_settings, each a section of `keys`. */
};

/* One key of the settings file. A table of keys ends with a NULL name. */
struct key {
	const char *name;
	enum key_shape shape;
	size_t offset;
	const struct value_type *type;
	const struct key *keys;
	const char *preset; /* The default, as it would be written in the file. */
	/* The bounds of a number, or of a string's length. A max of 0 means no upper bound. */
	uint64_t min, max;
	/* A smaller amount is refused if it has no unit, since its writer probably meant a larger
	 * unit. */
	uint64_t min_bare;
	/* If set, this word for "no limit" and its synonyms are accepted, and stored as 0. */
	const char *unlimited;
	enum selector_kind selector_kind;
	bool required; /* Must be given unless its section is empty. */
	/* Read before the other keys of its section, which take defaults from it. */
	bool early;
};

extern const struct key settings_keys[];

/* Sets every field that has a default. The struct at `base` must be zeroed. */
void keys_preset(const struct key *keys, void *base);
/* Frees what the fields own. */
void keys_clear(const struct key *keys, void *base);

/* Returns "did you mean X?" if one of `words` is close to `word`, or else "use one of A, B, C". */
char *keys_suggest(const char *word, const char *const words[]);
