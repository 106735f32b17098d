/* Sends one JSON document piece by piece. As a tree in memory, an hour of samples would take
 * gigabytes. In each function `key` is NULL inside an array, and is sent as it is. */
#pragma once

#include "query/reply/reply.h"

struct json_stream {
	struct reply *reply;
	bool after_value;
};

/* `bracket` is '{' or '[' to open, and '}' or ']' to close. */
void json_stream_open(struct json_stream *s, const char *key, char bracket);
void json_stream_close(struct json_stream *s, char bracket);

/* These take over `value` and `object`. The object's members join the open object. */
void json_stream_put(struct json_stream *s, const char *key, json_t *value);
void json_stream_members(struct json_stream *s, json_t *object);

/* An array of `value`, which is evaluated for each `i` below `n`. */
#define JSON_STREAM_ARRAY(s, key, n, i, value)           \
	do {                                             \
		json_stream_open(s, key, '[');           \
		for (size_t i = 0; (i) < (n); (i)++)     \
			json_stream_put(s, NULL, value); \
		json_stream_close(s, ']');               \
	} while (0)

/* For unknown strings and lines, which are "" and 0 in a profile. */
static inline json_t *json_string_or_null(const char *text)
{
	return *text ? json_string(text) : json_null();
}

static inline json_t *json_line_or_null(uint32_t line)
{
	return line ? json_integer(line) : json_null();
}
