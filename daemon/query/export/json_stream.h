/* Sends one JSON document piece by piece. Built as a tree in memory, an hour of samples would take
 * gigabytes. In each function, `key` is the member's name, which is not escaped, or NULL for a
 * value that is not in an object. */
#pragma once

#include "query/reply/reply.h"

struct json_stream {
	struct reply *reply;
	bool after_value;
};

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void json_stream_open(struct json_stream *s, const char *key, char bracket);
void json_stream_close(struct json_stream *s, char bracket);

/* These take ownership of `value` and `object`. json_stream_members() adds the members of `object`
 * to the object that is open. */
void json_stream_put(struct json_stream *s, const char *key, json_t *value);
void json_stream_members(struct json_stream *s, json_t *object);

/* Writes an array of `n` elements. The expression `value` is evaluated for each index `i`. */
#define JSON_STREAM_ARRAY(s, key, n, i, value)           \
	do {                                             \
		json_stream_open(s, key, '[');           \
		for (size_t i = 0; (i) < (n); (i)++)     \
			json_stream_put(s, NULL, value); \
		json_stream_close(s, ']');               \
	} while (0)

/* These two turn an unknown string or line, which is "" or 0 in a profile, into JSON's null. */
static inline json_t *json_string_or_null(const char *text)
{
	return *text ? json_string(text) : json_null();
}

static inline json_t *json_line_or_null(uint32_t line)
{
	return line ? json_integer(line) : json_null();
}
