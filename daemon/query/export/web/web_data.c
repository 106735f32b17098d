#include "query/export/web/web_data.h"

#include <assert.h>
#include <zlib.h>

#include "base/buffer.h"
#include "query/export/web/caption.h"
#include "query/model/code_class.h"
#include "query/reply/wording.h"

#define N_SHADES 5

struct web_data *web_data_new(enum measure measure)
{
	struct web_data *d = g_new(struct web_data, 1);
	*d = (struct web_data){
		.fields = json_pack("{ss s[] s[]}", "measure", measures[measure].adjective,
				    "functions", "columns"),
		.function_indexes = g_hash_table_new(NULL, NULL),
		.numbers = g_byte_array_new(),
	};
	return d;
}

void web_data_free(struct web_data *d)
{
	if (!d)
		return;
	json_decref(d->fields);
	g_hash_table_unref(d->function_indexes);
	g_byte_array_unref(d->numbers);
	g_free(d);
}

unsigned web_shade(const struct function *f)
{
	return f->kind == FUNCTION_MARKER ? 0 : g_str_hash(f->label) % N_SHADES;
}

/* Returns where a function is defined, such as "db.c:42 · redis-server". */
static char *describe_place(const struct profile *p, const struct function *f)
{
	GString *place = g_string_new(f->file);
	if (*f->file && f->first_line)
		g_string_append_printf(place, ":%u", f->first_line);
	if (f->object != PROFILE_NONE)
		g_string_append_printf(place, "%s%s", *f->file ? " · " : "",
				       profile_object(p, f->object)->name);
	return g_string_free(place, FALSE);
}

uint32_t web_data_function(struct web_data *d, const struct profile *p, const struct function *f)
{
	void *known;
	if (g_hash_table_lookup_extended(d->function_indexes, f, NULL, &known))
		return GPOINTER_TO_UINT(known);

	uint32_t index = g_hash_table_size(d->function_indexes);
	g_hash_table_insert(d->function_indexes, (void *)f, GUINT_TO_POINTER(index));
	g_autofree char *place = describe_place(p, f);
	json_array_append_new(
		json_object_get(d->fields, "functions"),
		json_pack("[ssis]", f->label, code_class_name(f), (int)web_shade(f), place));
	return index;
}

/* Stores the values at the smallest width that holds them all, and aligned to that width, so that
 * the script can use the bytes in place as a typed array. Decoding millions of varints would take
 * longer than everything else that it does. Values that need 8 bytes are stored as doubles. */
void web_data_add_column(struct web_data *d, const char *name, const uint64_t *values, size_t n)
{
	uint64_t largest = 0;
	for (size_t i = 0; i < n; i++)
		largest = MAX(largest, values[i]);
	size_t width = 1;
	while (width < sizeof(double) && largest >> (8 * width))
		width *= 2;

	buffer_uint(d->numbers, 0, -d->numbers->len % width);
	json_array_append_new(json_object_get(d->fields, "columns"),
			      json_pack("[sIII]", name, (json_int_t)width,
					(json_int_t)d->numbers->len, (json_int_t)n));
	for (size_t i = 0; i < n; i++) {
		uint64_t bits = values[i];
		if (width == sizeof(double))
			memcpy(&bits, &(double){(double)values[i]}, sizeof(bits));
		buffer_uint(d->numbers, bits, width);
	}
}

static int append_inert(const char *json, size_t size, void *text)
{
	/* In JSON these three characters occur only inside strings, where an escape is allowed. */
	for (const char *c = json; c < json + size; c++)
		if (*c == '<' || *c == '>' || *c == '&')
			g_string_append_printf(text, "\\u%04x", (unsigned)*c);
		else
			g_string_append_c((GString *)text, *c);
	return 0;
}

char *web_data_text(struct web_data *d)
{
	uLongf size = compressBound(d->numbers->len);
	g_autofree Bytef *deflated = g_malloc(size);
	int r = compress(deflated, &size, d->numbers->data, d->numbers->len);
	assert(r == Z_OK);
	g_autofree char *packed = g_base64_encode(deflated, size);
	json_object_set_new(d->fields, "packed", json_string_nocheck(packed));

	GString *text = g_string_new(NULL);
	json_dump_callback(d->fields, append_inert, text, JSON_COMPACT | JSON_ENSURE_ASCII);
	return g_string_free(text, FALSE);
}

char *web_escape(const char *text)
{
	g_autoptr(GString) valid = g_string_new(text);
	/* XML cannot represent these two code points. */
	g_string_replace(valid, "\uFFFE", "\uFFFD", 0);
	g_string_replace(valid, "\uFFFF", "\uFFFD", 0);
	return g_markup_escape_text(valid->str, (gssize)valid->len);
}
