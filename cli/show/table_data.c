#include "cli/show/table_data.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/text.h"
#include "proto/field.h"
#include "proto/varlink.h"

/* A spreadsheet takes a cell that starts with one of these for a formula, or for a quotation that
 * may swallow the cells after it. */
#define ACTIVE_IN_SPREADSHEETS "=+-@\""

struct column {
	char *key, *json_key; /* The latter is quoted. */
	bool is_time, is_bar, is_source;
	/* The last real and its text. A timeline repeats many, and formatting one is slow. */
	double real;
	GString *real_text;
};

static void column_clear(void *column)
{
	struct column *c = column;
	g_free(c->key);
	free(c->json_key);
	g_string_free(c->real_text, TRUE);
}

static int append_json(const char *bytes, size_t size, void *text)
{
	g_string_append_len(text, bytes, (gssize)size);
	return 0;
}

static void put_json(GString *text, const json_t *value)
{
	json_dump_callback(value, append_json, text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

static void put_tsv_text(GString *line, const char *raw)
{
	g_autofree char *text = text_printable(raw);
	char first = text[strspn(text, " ")];
	if (first && strchr(ACTIVE_IN_SPREADSHEETS, first))
		g_string_append_c(line, '\'');
	g_string_append(line, text);
}

static void put_tsv_value(GString *line, const json_t *value)
{
	if (json_is_string(value)) {
		put_tsv_text(line, json_string_value(value));
	} else if (json_is_integer(value)) {
		g_string_append_printf(line, "%" PRId64, (int64_t)json_integer_value(value));
	} else if (json_array_size(value)) {
		put_json(line, value);
	} else if (json_is_boolean(value)) {
		g_string_append(line, json_is_true(value) ? "true" : "false");
	} else if (json_is_real(value)) {
		/* Print nine decimals, enough for nanoseconds, and no exponent, which `sort -n`
		 * would misread. */
		g_string_append_printf(line, "%.9f", json_real_value(value));
		while (line->str[line->len - 1] == '0' && line->str[line->len - 2] != '.')
			g_string_truncate(line, line->len - 1);
	}
}

void table_data_start(struct table_data *t, json_t *columns)
{
	if (t->columns)
		return;
	t->columns = g_array_new(FALSE, FALSE, sizeof(struct column));
	g_array_set_clear_func(t->columns, column_clear);
	size_t i;
	json_t *json;
	json_array_foreach(columns, i, json) {
		if (g_str_equal(field_text(json, "only"), "people"))
			continue;
		const char *type = field_text(json, "type");
		json_auto_t *key = json_string(field_text(json, "key"));
		struct column c = {
			g_strdup(json_string_value(key)), json_dumps(key, JSON_ENCODE_ANY),
			g_str_equal(type, "time"),        g_str_equal(type, "bar"),
			g_str_equal(type, "source"),      .real_text = g_string_new(NULL)};
		if (t->syntax == DATA_TSV)
			put_tsv_text(g_string_append(t->out->text, t->columns->len ? "\t" : ""),
				     c.key);
		g_array_append_val(t->columns, c);
	}
	if (t->syntax == DATA_TSV)
		g_string_append_c(t->out->text, '\n');
}

static json_t *time_value(struct table_data *t, const json_t *time_ns)
{
	g_autofree char *text = moment_rfc_3339(&t->moment, json_integer_value(time_ns));
	return json_string(text);
}

static json_t *list_value(struct table_data *t, const json_t *cell)
{
	json_t *list = json_deep_copy(cell), *entry;
	size_t i;
	json_array_foreach(list, i, entry)
		if (json_is_integer(json_object_get(entry, "time")))
			json_object_set_new(entry, "time",
					    time_value(t, json_object_get(entry, "time")));
	return list;
}

static json_t *cell_value(struct table_data *t, const struct column *c, json_t *cell)
{
	if (json_is_string(cell))
		return json_text(json_string_value(cell));
	if (json_array_size(cell))
		return list_value(t, cell);
	if (c->is_bar)
		return json_real(field_number(cell, "percent"));
	if (c->is_time)
		return time_value(t, cell);
	g_autofree char *text = c->is_source ? source_text_line(t->sources, cell) : NULL;
	return text ? json_string(text) : json_incref(cell);
}

static void put_cell(struct table_data *t, struct column *c, json_t *cell)
{
	GString *text = t->out->text;
	if (!cell || json_is_null(cell)) {
		g_string_append(text, t->syntax == DATA_TSV ? "" : "null");
		return;
	}
	void (*put)(GString *, const json_t *) = t->syntax == DATA_TSV ? put_tsv_value : put_json;
	json_auto_t *value = cell_value(t, c, cell);
	if (!json_is_real(value)) {
		put(text, value);
		return;
	}
	if (!c->real_text->len || c->real != json_real_value(value))
		put(g_string_truncate(c->real_text, 0), value);
	c->real = json_real_value(value);
	g_string_append_len(text, c->real_text->str, (gssize)c->real_text->len);
}

void table_data_add(struct table_data *t, const json_t *cells)
{
	if (!t->columns || !json_is_object(cells))
		return;
	GString *text = t->out->text;
	if (t->syntax == DATA_JSON)
		g_string_append(text, t->n_rows ? ",\n  " : "[\n  ");
	if (t->syntax != DATA_TSV)
		g_string_append_c(text, '{');
	for (guint i = 0; i < t->columns->len; i++) {
		struct column *c = &g_array_index(t->columns, struct column, i);
		if (i)
			g_string_append(text, t->syntax == DATA_TSV ? "\t" : ", ");
		if (t->syntax != DATA_TSV)
			g_string_append(g_string_append(text, c->json_key), ": ");
		put_cell(t, c, json_object_get(cells, c->key));
	}
	if (t->syntax != DATA_TSV)
		g_string_append_c(text, '}');
	if (t->syntax != DATA_JSON)
		g_string_append_c(text, '\n');
	t->n_rows++;
}

void table_data_end(struct table_data *t)
{
	if (t->columns && t->syntax == DATA_JSON)
		g_string_append(t->out->text, t->n_rows ? "\n]\n" : "[]\n");
}

void table_data_clear(struct table_data *t)
{
	g_clear_pointer(&t->columns, g_array_unref);
}
