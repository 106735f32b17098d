#include "query/export/json_stream.h"

/* With 15 digits, 0.1 prints as "0.1", and ten days still keep nanosecond precision. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

static void begin_value(struct json_stream *s, const char *key)
{
	if (s->after_value)
		reply_bytes(s->reply, ",", 1);
	if (key)
		reply_printf(s->reply, "\"%s\":", key);
}

void json_stream_open(struct json_stream *s, const char *key, char bracket)
{
	begin_value(s, key);
	reply_bytes(s->reply, &bracket, 1);
	s->after_value = false;
}

void json_stream_close(struct json_stream *s, char bracket)
{
	reply_bytes(s->reply, &bracket, 1);
	s->after_value = true;
}

static int send_text(const char *text, size_t size, void *reply)
{
	reply_bytes(reply, text, size);
	return 0;
}

static void dump(struct json_stream *s, const char *key, json_t *value, size_t flags)
{
	begin_value(s, key);
	if (json_dump_callback(value, send_text, s->reply, DUMP_FLAGS | flags) < 0)
		g_error("out of memory");
	json_decref(value);
	s->after_value = true;
}

void json_stream_put(struct json_stream *s, const char *key, json_t *value)
{
	dump(s, key, value, 0);
}

void json_stream_members(struct json_stream *s, json_t *object)
{
	dump(s, NULL, object, JSON_EMBED);
}
