#include "cli/show/page.h"

#include "base/failure.h"
#include "base/log.h"
#include "cli/show/moment.h"
#include "cli/show/table_data.h"
#include "cli/show/table_text.h"
#include "cli/terminal/progress.h"
#include "proto/field.h"
#include "proto/packed_rows.h"
#include "proto/varlink.h"

/* In the text format, a column's width depends on rows that have not arrived yet. So each row is
 * measured as it arrives, and is held back in order with the lines around it until the answer ends.
 * Holding everything would let a week's timeline fill the memory, so the held items are also
 * printed whenever there are this many. Columns can then widen partway down a long table. */
#define MAX_HELD_ITEMS 4000

struct item {
	enum {
		ITEM_LINE,
		ITEM_HEADER,
		ITEM_ROW,
		ITEM_PACKED
	} kind;
	json_t *json; /* A line's spans, or a row. */
	struct table_text *table;
	GBytes *batch; /* Packed rows. Their columns are in `json`. */
};

struct page {
	enum page_kind kind;
	bool is_text;
	struct output *out;
	struct output *aside; /* Where lines go unless the format is text. */
	struct source_text *sources;
	struct table_data data;
	GPtrArray *tables;        /* struct table_text */
	struct table_text *table; /* The one that was started last. */
	GArray *held;             /* struct item */
	size_t n_held_rows;
	json_t *columns; /* The columns of the most recent table. */
};

static void item_clear(void *item)
{
	json_decref(((struct item *)item)->json);
	g_bytes_unref(((struct item *)item)->batch);
}

struct page *page_new(const struct arguments *a, const struct format *format, enum page_kind kind,
		      struct output *out)
{
	struct page *p = g_new(struct page, 1);
	*p = (struct page){
		.kind = kind,
		.is_text = format_is(format, "text"),
		.out = out,
		.aside = output_new(STDERR_FILENO),
		.sources = source_text_new(arguments_get_all(a, "source-dir")),
		.tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_text_free),
		.held = g_array_new(FALSE, FALSE, sizeof(struct item)),
	};
	g_array_set_clear_func(p->held, item_clear);
	p->data = (struct table_data){
		.syntax = !format_is(format, "json") ? DATA_TSV
			  : kind == PAGE_ENDLESS     ? DATA_JSON_LINES
						     : DATA_JSON,
		.out = out,
		.sources = p->sources,
	};
	return p;
}

void page_free(struct page *p)
{
	if (!p)
		return;
	g_array_unref(p->held);
	json_decref(p->columns);
	g_ptr_array_unref(p->tables);
	table_data_clear(&p->data);
	source_text_free(p->sources);
	output_free(p->aside);
	g_free(p);
}

static void put_line(struct output *out, const json_t *list)
{
	g_autofree struct span *spans = g_new(struct span, json_array_size(list));
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	const char *told_date = "";
	size_t i;
	json_t *span;
	json_array_foreach(list, i, span) {
		spans[i] = (struct span){field_text(span, "text"), field_text(span, "style")};
		if (!json_is_integer(json_object_get(span, "time_ns")))
			continue;
		/* A time omits its date if the previous time on the line had the same one. */
		int64_t wall_ns = field_integer(span, "time_ns");
		char *date = moment_format(wall_ns, MOMENT_DATE);
		char *time = moment_format(wall_ns, g_str_equal(date, told_date) ? MOMENT_CLOCK
										 : MOMENT_DATE
							    " " MOMENT_CLOCK);
		g_ptr_array_add(texts, date);
		g_ptr_array_add(texts, time);
		told_date = date;
		spans[i].text = time;
	}
	output_spans(out, spans, json_array_size(list));
}

static struct packed_reader *read_batch(const json_t *columns, GBytes *batch)
{
	return packed_reader_new(columns, cursor_of_bytes(batch));
}

static void put_packed(struct page *p, const struct item *item)
{
	auto_free(packed_reader) reader = read_batch(item->json, item->batch);
	const char *style;
	for (json_t *cells; (cells = packed_reader_next(reader, &style));)
		table_text_put_row(item->table, cells, style, p->out);
}

static void put_held(struct page *p)
{
	for (guint i = 0; i < p->held->len; i++) {
		const struct item *item = &g_array_index(p->held, struct item, i);
		const json_t *cells = json_object_get(item->json, "cells");
		const char *style = field_text(item->json, "style");
		if (item->kind == ITEM_LINE)
			put_line(p->out, item->json);
		else if (item->kind == ITEM_HEADER)
			table_text_put_header(item->table, p->out);
		else if (item->kind == ITEM_PACKED)
			put_packed(p, item);
		else if (json_is_object(cells))
			table_text_put_row(item->table, cells, style, p->out);
		else
			output_line(p->out, style, field_text(item->json, "remark"));
	}
	g_array_set_size(p->held, 0);
	p->n_held_rows = 0;
}

static void hold(struct page *p, int kind, json_t *json)
{
	g_array_append_val(p->held, ((struct item){kind, json_incref(json), p->table, NULL}));
}

static void add_table(struct page *p, json_t *columns)
{
	json_decref(p->columns);
	p->columns = json_incref(columns);
	if (!p->is_text) {
		table_data_start(&p->data, columns);
		return;
	}
	/* Tables with the same columns share their widths. */
	if (!p->table || !table_text_has_columns(p->table, columns)) {
		p->table = table_text_new(columns, p->sources);
		g_ptr_array_add(p->tables, p->table);
	} else if (p->kind == PAGE_ENDLESS) {
		return;
	}
	hold(p, ITEM_HEADER, NULL);
}

static void add_row(struct page *p, json_t *row)
{
	if (!p->is_text) {
		table_data_add(&p->data, json_object_get(row, "cells"));
	} else if (p->table) {
		table_text_measure(p->table, json_object_get(row, "cells"));
		hold(p, ITEM_ROW, row);
	}
}

static int add_packed(struct page *p, const char *base64, char **ret_error)
{
	gsize size;
	guchar *bytes = g_base64_decode(base64, &size);
	g_autoptr(GBytes) batch = g_bytes_new_take(bytes, size);
	auto_free(packed_reader) reader = read_batch(p->columns, batch);
	const char *style;
	for (json_t *cells; (cells = packed_reader_next(reader, &style)); p->n_held_rows++) {
		if (p->is_text)
			table_text_measure(p->table, cells);
		else
			table_data_add(&p->data, cells);
	}
	if (packed_reader_failed(reader))
		return fail_with(ret_error, EPROTO, "The answer has damaged rows.");
	if (p->is_text) {
		hold(p, ITEM_PACKED, p->columns);
		g_array_index(p->held, struct item, p->held->len - 1).batch =
			g_steal_pointer(&batch);
	}
	return 0;
}

static void add_warning(struct page *p, const char *warning)
{
	progress_clear();
	if (p->kind == PAGE_SCREEN)
		page_remark(p, "yellow", "%s", warning);
	else
		log_warning("%s", warning);
}

int page_add(struct page *p, json_t *part, char **ret_error)
{
	json_t *value;
	if (json_is_array(value = json_object_get(part, "line"))) {
		if (p->is_text)
			hold(p, ITEM_LINE, value);
		else
			put_line(p->aside, value);
	}
	if (json_is_array(value = json_object_get(part, "table")))
		add_table(p, value);
	value = json_object_get(part, "rows");
	for (size_t i = 0; i < json_array_size(value); i++)
		add_row(p, json_array_get(value, i));
	if (*field_text(part, "packed") && p->columns) {
		int r = add_packed(p, field_text(part, "packed"), ret_error);
		if (r < 0)
			return r;
	}
	if (*field_text(part, "bytes")) {
		gsize size;
		g_autofree guchar *bytes = g_base64_decode(field_text(part, "bytes"), &size);
		g_string_append_len(p->out->text, (const char *)bytes, (gssize)size);
	}
	if (*field_text(part, "warning"))
		add_warning(p, field_text(part, "warning"));
	if (json_is_object(value = json_object_get(part, "progress")) && p->kind != PAGE_SCREEN)
		progress_show(field_text(value, "what"), field_integer(value, "done"),
			      field_integer(value, "total"));

	if (p->held->len + p->n_held_rows >= MAX_HELD_ITEMS)
		put_held(p);
	return output_flush(p->out, ret_error);
}

int page_finish(struct page *p, char **ret_error)
{
	g_auto(GStrv) notes = source_text_notes(p->sources);
	for (char **note = notes; *note; note++)
		page_remark(p, "yellow", "%s", *note);
	put_held(p);
	table_data_end(&p->data);
	progress_clear();
	int r = output_flush(p->out, ret_error);
	/* Errors on stderr are ignored: the result is valid even if stderr is closed. */
	g_autofree char *ignored = NULL;
	if (r == 0)
		output_flush(p->aside, &ignored);
	return r;
}

void page_table(struct page *p, const struct page_column columns[])
{
	json_auto_t *list = json_array();
	for (const struct page_column *c = columns; c->key; c++)
		json_array_append_new(list, json_pack("{ss ss* ss ss*}", "key", c->key, "title",
						      c->title, "type", c->type, "only", c->only));
	add_table(p, list);
}

void page_row(struct page *p, const char *style, json_t *cells)
{
	json_auto_t *row = json_pack("{so ss*}", "cells", cells, "style", style);
	add_row(p, row);
}

void page_remark(struct page *p, const char *style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	json_auto_t *spans = json_pack("[{so ss*}]", "text", json_text(text), "style", style);
	if (p->is_text)
		hold(p, ITEM_LINE, spans);
}
