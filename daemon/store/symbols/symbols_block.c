#include "store/symbols/symbols_block.h"

#include "base/buffer.h"
#include "base/cursor.h"

/* Rows are stored column by column, which compresses far better than row by row. */
enum part {
	STRINGS,
	SCOPES,
	ADDRESSES,
	ROW_SCOPES,
	ROW_FILES,
	ROW_LINES,
	CALLS,
	N_PARTS
};

struct symbols_encoder {
	GByteArray *parts[N_PARTS];
	GHashTable *strings, *scopes; /* These map a pointer to its number, counting from 1. */
	uint32_t n_rows, n_calls;
	/* The previous value of each kind. Values are stored as differences from these. */
	uint64_t address, entry;
	int64_t scope, line;
	uint32_t call_row;
};

struct symbols_encoder *symbols_encoder_new(uint64_t address)
{
	struct symbols_encoder *e = g_new0(struct symbols_encoder, 1);
	for (int i = 0; i < N_PARTS; i++)
		e->parts[i] = g_byte_array_new();
	e->strings = g_hash_table_new(NULL, NULL);
	e->scopes = g_hash_table_new(NULL, NULL);
	e->address = e->entry = address;
	return e;
}

void symbols_encoder_free(struct symbols_encoder *e)
{
	if (!e)
		return;
	for (int i = 0; i < N_PARTS; i++)
		g_byte_array_unref(e->parts[i]);
	g_hash_table_unref(e->strings);
	g_hash_table_unref(e->scopes);
	g_free(e);
}

static uint32_t number_of(GHashTable *table, const void *key)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static uint32_t give_number(GHashTable *table, const void *key)
{
	uint32_t number = g_hash_table_size(table) + 1;
	g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(number));
	return number;
}

static uint32_t encode_string(struct symbols_encoder *e, const char *string)
{
	if (!*string)
		return 0;
	uint32_t number = number_of(e->strings, string);
	if (number)
		return number;
	buffer_bytes(e->parts[STRINGS], string, strnlen(string, SYMBOLS_MAX_STRING_BYTES));
	buffer_uint(e->parts[STRINGS], 0, 1);
	return give_number(e->strings, string);
}

static uint32_t encode_scope(struct symbols_encoder *e, const struct symbols_scope *scope)
{
	if (!scope)
		return 0;
	uint32_t number = number_of(e->scopes, scope);
	if (number)
		return number;

	uint32_t caller = encode_scope(e, scope->caller);
	number = give_number(e->scopes, scope);
	GByteArray *out = e->parts[SCOPES];
	buffer_varint(out, caller ? number - caller : 0);
	buffer_varint(out, encode_string(e, scope->name));
	buffer_varint(out, encode_string(e, scope->file));
	buffer_varint(out, scope->first_line);
	if (caller) {
		buffer_varint(out, encode_string(e, scope->call_file));
		buffer_varint(out, scope->call_line);
	} else {
		buffer_svarint(out, (int64_t)(scope->entry - e->entry));
		e->entry = scope->entry;
	}
	return number;
}

void symbols_encoder_add(struct symbols_encoder *e, const struct symbols_row *row)
{
	uint32_t scope = encode_scope(e, row->scope);
	buffer_varint(e->parts[ADDRESSES], row->address - e->address);
	buffer_svarint(e->parts[ROW_SCOPES], scope - e->scope);
	buffer_varint(e->parts[ROW_FILES], encode_string(e, row->file));
	buffer_svarint(e->parts[ROW_LINES], row->line - e->line);
	if (row->callee) {
		buffer_varint(e->parts[CALLS], e->n_rows - e->call_row);
		buffer_varint(e->parts[CALLS], symbols_without_variant(row->callee));
		buffer_varint(e->parts[CALLS], symbols_variant_of(row->callee));
		e->call_row = e->n_rows;
		e->n_calls++;
	}
	e->address = row->address;
	e->scope = scope;
	e->line = row->line;
	e->n_rows++;
}

size_t symbols_encoder_bytes(const struct symbols_encoder *e)
{
	size_t size = 0;
	for (int i = 0; i < N_PARTS; i++)
		size += e->parts[i]->len;
	return size;
}

GByteArray *symbols_encoder_finish(const struct symbols_encoder *e)
{
	GByteArray *out = g_byte_array_new();
	buffer_varint(out, g_hash_table_size(e->strings));
	buffer_varint(out, g_hash_table_size(e->scopes));
	buffer_varint(out, e->n_rows);
	for (int i = 0; i < N_PARTS; i++) {
		if (i == CALLS && e->n_calls)
			buffer_varint(out, e->n_calls);
		buffer_bytes(out, e->parts[i]->data, e->parts[i]->len);
	}
	return out;
}

struct decoder {
	struct cursor c;
	const char **strings; /* n_strings + 1: number 0 is "". */
	uint64_t n_strings, n_scopes;
};

static const char *decode_string(struct decoder *d)
{
	uint64_t number = cursor_varint(&d->c);
	if (number <= d->n_strings)
		return d->strings[number];
	cursor_fail(&d->c);
	return "";
}

static void decode_scopes(struct decoder *d, uint64_t entry, struct symbols_scope *scopes)
{
	for (size_t i = 0; i < d->n_scopes; i++) {
		struct symbols_scope *scope = &scopes[i];
		uint64_t back = cursor_varint(&d->c);
		scope->name = decode_string(d);
		scope->file = decode_string(d);
		scope->first_line = (uint32_t)cursor_varint(&d->c);
		if (back == 0) {
			entry += (uint64_t)cursor_svarint(&d->c);
			scope->entry = entry;
			scope->call_file = "";
			continue;
		}
		/* Callers come first, so a chain of them cannot loop. */
		if (back > i || scopes[i - back].depth + 1 >= SYMBOLS_MAX_FRAMES) {
			cursor_fail(&d->c);
			return;
		}
		scope->caller = &scopes[i - back];
		scope->depth = scope->caller->depth + 1;
		scope->entry = scope->caller->entry;
		scope->call_file = decode_string(d);
		scope->call_line = (uint32_t)cursor_varint(&d->c);
	}
}

static void decode_rows(struct decoder *d, uint64_t address, struct symbols_block *b)
{
	for (size_t i = 0; i < b->n_rows; i++) {
		uint64_t step = cursor_varint(&d->c);
		if ((step == 0) != (i == 0) || !g_uint64_checked_add(&address, address, step))
			cursor_fail(&d->c);
		b->rows[i].address = address;
	}
	uint64_t scope = 0;
	for (size_t i = 0; i < b->n_rows; i++) {
		scope += (uint64_t)cursor_svarint(&d->c);
		if (scope > d->n_scopes)
			cursor_fail(&d->c);
		else if (scope > 0)
			b->rows[i].scope = &b->scopes[scope - 1];
	}
	for (size_t i = 0; i < b->n_rows; i++)
		b->rows[i].file = decode_string(d);
	uint32_t line = 0;
	for (size_t i = 0; i < b->n_rows; i++) {
		line += (uint32_t)cursor_svarint(&d->c);
		b->rows[i].line = line;
	}
}

static void decode_calls(struct cursor *c, struct symbols_block *b)
{
	uint64_t row = 0;
	for (uint64_t n = cursor_left(c) ? cursor_varint(c) : 0; n && !cursor_failed(c); n--) {
		row += cursor_varint(c);
		uint64_t entry = cursor_varint(c), variant = cursor_varint(c);
		if (row >= b->n_rows || entry >> SYMBOLS_VARIANT_SHIFT || !variant ||
		    variant > SYMBOLS_MAX_VARIANT)
			cursor_fail(c);
		else
			b->rows[row].callee = symbols_in_variant(entry, variant);
	}
}

int symbols_block_decode(char *bytes, size_t size, uint64_t address, struct symbols_block **ret)
{
	auto_free(symbols_block) b = g_new0(struct symbols_block, 1);
	b->bytes = bytes;
	struct decoder d = {.c = cursor_make(bytes, size)};
	d.n_strings = cursor_varint(&d.c);
	d.n_scopes = cursor_varint(&d.c);
	b->n_rows = cursor_varint(&d.c);
	size_t left = cursor_left(&d.c);
	if (d.n_strings > left / 2 || d.n_scopes > left / 5 || b->n_rows > left / 4 || !b->n_rows)
		return -EBADMSG;

	g_autofree const char **strings = g_new(const char *, d.n_strings + 1);
	strings[0] = "";
	for (size_t i = 1; i <= d.n_strings; i++)
		strings[i] = cursor_string(&d.c);
	d.strings = strings;
	b->scopes = g_new0(struct symbols_scope, d.n_scopes);
	b->rows = g_new0(struct symbols_row, b->n_rows);
	decode_scopes(&d, address, b->scopes);
	decode_rows(&d, address, b);
	decode_calls(&d.c, b);
	if (cursor_failed(&d.c))
		return -EBADMSG;
	*ret = g_steal_pointer(&b);
	return 0;
}

void symbols_block_free(struct symbols_block *b)
{
	if (!b)
		return;
	g_free(b->bytes);
	g_free(b->scopes);
	g_free(b->rows);
	g_free(b);
}
