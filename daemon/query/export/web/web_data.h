/* Builds the data that an SVG or HTML export embeds for assets/data.js to read. It is JSON, in
 * which the long arrays of numbers are compressed into one base64 string. The text has no '<', '>'
 * or '&', so a name in the profile cannot end the element that contains it. */
#pragma once

#include "query/model/profile.h"

struct web_data {
	json_t *fields; /* A JSON object, to which the caller may add members. */
	GHashTable *function_indexes;
	GByteArray *numbers;
};

struct web_data *web_data_new(enum measure measure);
void web_data_free(struct web_data *d);
DEFINE_AUTO_FREE(web_data)

/* Returns the index of a function of `p` in the data, and adds the function on first use. */
uint32_t web_data_function(struct web_data *d, const struct profile *p, const struct function *f);

/* Adds an array of numbers below 2^53. `value` is evaluated for each `i` below `n`. */
#define WEB_DATA_COLUMN(d, name, n, i, value)                            \
	do {                                                             \
		g_autofree uint64_t *column_values = g_new(uint64_t, n); \
		for (size_t i = 0; (i) < (n); (i)++)                     \
			column_values[i] = (value);                      \
		web_data_add_column(d, name, column_values, n);          \
	} while (0)
void web_data_add_column(struct web_data *d, const char *name, const uint64_t *values, size_t n);

/* Returns the finished JSON text, which the caller g_free()s. */
char *web_data_text(struct web_data *d);

/* Returns the shade of its colour that a function is drawn in, from a hash of its label. */
unsigned web_shade(const struct function *f);

/* Escapes a string for the text or an attribute of HTML or XML. The caller g_free()s the result. */
char *web_escape(const char *text);
