/* The data of an SVG or HTML picture, for assets/data.js: JSON, with the long arrays of numbers
 * packed into one string. It has no '<', '>' or '&', so no name can end the element it is in. */
#pragma once

#include "query/model/profile.h"

struct web_data {
	json_t *fields; /* The caller may add its own. */
	GHashTable *function_indexes;
	GByteArray *numbers;
};

struct web_data *web_data_new(enum measure measure);
void web_data_free(struct web_data *d);
DEFINE_AUTO_FREE(web_data)

/* The index of a function of `p` in the data, where it is added on first use. */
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

/* The caller g_free()s it. */
char *web_data_text(struct web_data *d);

unsigned web_shade(const struct function *f);

/* For the text and the attributes of HTML and XML. The caller g_free()s it. */
char *web_escape(const char *text);
