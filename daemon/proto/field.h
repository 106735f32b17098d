/* Reads the fields of a JSON reply. A field that is missing or has another type yields "" or 0. */
#pragma once

#include <jansson.h>
#include <stdint.h>

static inline const char *field_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static inline int64_t field_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline double field_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}
