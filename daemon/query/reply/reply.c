#include "query/reply/reply.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "proto/varlink.h"

#define BYTES_PER_REPLY (48 * 1024)
#define ROWS_PER_REPLY 1000
#define PACKED_BYTES_PER_REPLY (32 * 1024)
#define PROGRESS_INTERVAL_NS (250 * NSEC_PER_MSEC)

struct reply {
	int fd;
	/* Output that has not been sent yet. */
	GByteArray *output;
	bool holding;
	GString *bytes;
	json_t *rows, *spans;
	GByteArray *batch; /* Packed rows, which come after `rows`. */
	struct packed_writer packer;
	bool allows_packed;
	json_t *columns; /* The columns of the current table. */
	uint64_t last_progress_ns;
	GHashTable *warnings; /* The set of warnings that were sent. */
};

static const char *const style_names[] = {
	[STYLE_PLAIN] = NULL,        [STYLE_HEADING] = "heading", [STYLE_DIM] = "dim",
	[STYLE_BRIGHT] = "bright",   [STYLE_GREEN] = "green",     [STYLE_YELLOW] = "yellow",
	[STYLE_MAGENTA] = "magenta", [STYLE_RED] = "red",         [STYLE_BRIGHT_RED] = "bright_red",
	[STYLE_BLUE] = "blue",       [STYLE_COMMAND] = "command",
};

static const char *const type_names[] = {
	[COLUMN_TEXT] = "text",       [COLUMN_COUNT] = "count", [COLUMN_PERCENT] = "percent",
	[COLUMN_SECONDS] = "seconds", [COLUMN_TIME] = "time",   [COLUMN_BAR] = "bar",
	[COLUMN_SOURCE] = "source",   [COLUMN_BYTES] = "bytes", [COLUMN_LIST] = "list",
};

static const char *const use_names[] = {
	[FOR_ALL] = NULL, [FOR_PEOPLE] = "people", [FOR_PROGRAMS] = "programs"};

/* Declares `text`, formatted from the calling function's printf-style arguments. */
#define FORMAT_TEXT(format)                                     \
	va_list args;                                           \
	va_start(args, format);                                 \
	g_autofree char *text = g_strdup_vprintf(format, args); \
	va_end(args)

struct reply *reply_new(int fd)
{
	struct reply *r = g_new(struct reply, 1);
	*r = (struct reply){
		.fd = fd,
		.output = g_byte_array_new(),
		.bytes = g_string_new(NULL),
		.rows = json_array(),
		.batch = g_byte_array_new(),
		.spans = json_array(),
		.warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.last_progress_ns = clock_ns(CLOCK_MONOTONIC),
	};
	return r;
}

void reply_free(struct reply *r)
{
	if (!r)
		return;
	g_byte_array_unref(r->output);
	g_string_free(r->bytes, TRUE);
	json_decref(r->rows);
	json_decref(r->spans);
	g_byte_array_unref(r->batch);
	json_decref(r->columns);
	g_hash_table_unref(r->warnings);
	g_free(r);
}

static void send_message(struct reply *r, json_t *message)
{
	if (json_object_get(message, "error"))
		g_byte_array_set_size(r->output, 0);
	varlink_put(r->output, message);
	json_decref(message);
	if (r->holding)
		return;
	/* A client cancels by closing the connection, so this is not a failure. */
	if (file_write_all(r->fd, r->output->data, r->output->len) < 0)
		_exit(EXIT_SUCCESS);
	g_byte_array_set_size(r->output, 0);
}

void reply_hold(struct reply *r, bool on)
{
	r->holding = on;
}

static void send_part(struct reply *r, const char *key, json_t *value)
{
	send_message(r, varlink_reply(json_pack("{so}", key, value), true));
}

static void unpack_rows(struct reply *r)
{
	auto_free(packed_reader) reader =
		packed_reader_new(r->columns, cursor_make(r->batch->data, r->batch->len));
	const char *style;
	for (json_t *cells; (cells = packed_reader_next(reader, &style));)
		json_array_append_new(r->rows, json_pack("{so ss*}", "cells", json_deep_copy(cells),
							 "style", *style ? style : NULL));
}

static void flush(struct reply *r)
{
	for (size_t at = 0; at < r->bytes->len; at += BYTES_PER_REPLY) {
		g_autofree char *text = g_base64_encode((const guchar *)r->bytes->str + at,
							MIN(r->bytes->len - at, BYTES_PER_REPLY));
		send_part(r, "bytes", json_string_nocheck(text));
	}
	g_string_truncate(r->bytes, 0);
	if (r->batch->len && !r->allows_packed)
		unpack_rows(r);
	if (json_array_size(r->rows)) {
		send_part(r, "rows", r->rows);
		r->rows = json_array();
	}
	if (r->batch->len && r->allows_packed) {
		g_autofree char *text = g_base64_encode(r->batch->data, r->batch->len);
		send_part(r, "packed", json_string_nocheck(text));
	}
	g_byte_array_set_size(r->batch, 0);
	r->packer = (struct packed_writer){0};
}

static void add_span(struct reply *r, enum style style, const char *key, json_t *value)
{
	json_array_append_new(r->spans,
			      json_pack("{so ss*}", key, value, "style", style_names[style]));
}

void reply_span(struct reply *r, enum style style, const char *format, ...)
{
	FORMAT_TEXT(format);
	add_span(r, style, "text", json_text(text));
}

void reply_time_span(struct reply *r, enum style style, int64_t wall_ns)
{
	add_span(r, style, "time_ns", json_integer(wall_ns));
}

void reply_blank_line(struct reply *r)
{
	flush(r);
	send_part(r, "line", r->spans);
	r->spans = json_array();
}

void reply_line(struct reply *r, enum style style, const char *format, ...)
{
	FORMAT_TEXT(format);
	add_span(r, style, "text", json_text(text));
	reply_blank_line(r);
}

void reply_command(struct reply *r, const char *command)
{
	reply_line(r, STYLE_COMMAND, "  %s", command);
}

void reply_table(struct reply *r, const struct column columns[], size_t n_columns)
{
	json_t *list = json_array();
	for (const struct column *c = columns; c < columns + n_columns; c++)
		json_array_append_new(list, json_pack("{ss ss* ss ss*}", "key", c->key, "title",
						      c->title, "type", type_names[c->type], "only",
						      use_names[c->use]));
	flush(r);
	json_decref(r->columns);
	r->columns = json_incref(list);
	send_part(r, "table", list);
}

static void add_row(struct reply *r, enum style style, const char *key, json_t *value)
{
	if (r->batch->len)
		flush(r);
	json_array_append_new(r->rows,
			      json_pack("{so ss*}", key, value, "style", style_names[style]));
	if (json_array_size(r->rows) >= ROWS_PER_REPLY)
		flush(r);
}

void reply_row(struct reply *r, enum style style, json_t *cells)
{
	add_row(r, style, "cells", cells);
}

void reply_packed_row(struct reply *r, enum style style, const struct packed_cell cells[])
{
	packed_put_row(&r->packer, r->batch, style_names[style], cells,
		       json_array_size(r->columns));
	if (r->batch->len >= PACKED_BYTES_PER_REPLY)
		flush(r);
}

void reply_allow_packed(struct reply *r)
{
	r->allows_packed = true;
}

void reply_remark(struct reply *r, const char *format, ...)
{
	FORMAT_TEXT(format);
	add_row(r, STYLE_DIM, "remark", json_text(text));
}

void reply_bytes(struct reply *r, const void *data, size_t size)
{
	g_string_append_len(r->bytes, data, (gssize)size);
	if (r->bytes->len >= 16 * BYTES_PER_REPLY)
		flush(r);
}

void reply_printf(struct reply *r, const char *format, ...)
{
	FORMAT_TEXT(format);
	reply_bytes(r, text, strlen(text));
}

void reply_warning(struct reply *r, const char *format, ...)
{
	FORMAT_TEXT(format);
	if (g_hash_table_add(r->warnings, g_strdup(text)))
		send_part(r, "warning", json_text(text));
}

void reply_progress(struct reply *r, const char *what, uint64_t done, uint64_t total)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (now_ns - r->last_progress_ns < PROGRESS_INTERVAL_NS)
		return;
	r->last_progress_ns = now_ns;
	send_part(r, "progress",
		  json_pack("{ss sI sI}", "what", what, "done", (json_int_t)done, "total",
			    (json_int_t)total));
}

void reply_finish(struct reply *r, json_t *parameters)
{
	flush(r);
	send_message(r, varlink_reply(parameters, false));
}

void reply_error(struct reply *r, const char *full_name, json_t *parameters)
{
	send_message(r, varlink_error(full_name, parameters));
}

int reply_fail(struct reply *r, const char *error, const char *format, ...)
{
	FORMAT_TEXT(format);
	send_message(r, varlink_errorf(error, "%s", text));
	return -ECANCELED;
}
