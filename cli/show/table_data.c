#include "cli/show/table_data.h"

#include <inttypes.h>
#include <string.h>

#include "base/text/text.h"
#include "proto/field.h"
#include "proto/varlink.h"

/* A spreadsheet takes a cell that starts with one of these for a formula, or for a quotation that
 * may swallow the cells after it. */
#define ACTIVE_IN_SPREADSHEETS "=+-@\""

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
	t->columns = json_array();
	size_t i;
	json_t *column;
	json_array_foreach(columns, i, column)
		if (!g_str_equal(field_text(column, "only"), "people"))
			json_array_append(t->columns, column);
	if (t->syntax != DATA_TSV)
		return;
	json_array_foreach(t->columns, i, column) {
		g_string_append(t->out->text, i ? "\t" : "");
		put_tsv_text(t->out->text, field_text(column, "key"));
	}
	g_string_append_c(t->out->text, '\n');
}

static json_t *cell_value(struct table_data *t, const json_t *column, const json_t *cells)
{
	json_t *cell = json_object_get(cells, field_text(column, "key"));
	const char *type = field_text(column, "type");
	if (!cell || json_is_null(cell))
		return json_null();
	if (json_is_string(cell))
		return json_text(json_string_value(cell));
	if (g_str_equal(type, "bar"))
		return json_real(field_number(cell, "percent"));

	g_autofree char *text = NULL;
	if (g_str_equal(type, "time"))
		text = moment_rfc_3339(&t->moment, json_integer_value(cell));
	else if (g_str_equal(type, "source"))
		text = source_text_line(t->sources, cell);
	return text ? json_string(text) : json_incref(cell);
}

static int append_json(const char *bytes, size_t size, void *text)
{
	g_string_append_len(text, bytes, (gssize)size);
	return 0;
}

void table_data_add(struct table_data *t, const json_t *cells)
{
	if (!t->columns || !json_is_object(cells))
		return;
	GString *text = t->out->text;
	json_auto_t *object = json_object();
	size_t i;
	json_t *column;
	json_array_foreach(t->columns, i, column) {
		json_auto_t *value = cell_value(t, column, cells);
		if (t->syntax == DATA_TSV)
			put_tsv_value(g_string_append(text, i ? "\t" : ""), value);
		else
			json_object_set(object, field_text(column, "key"), value);
	}

	if (t->syntax == DATA_JSON)
		g_string_append(text, t->n_rows ? ",\n  " : "[\n  ");
	if (t->syntax != DATA_TSV)
		json_dump_callback(object, append_json, text, JSON_REAL_PRECISION(15));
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
	g_clear_pointer(&t->columns, json_decref);
}
