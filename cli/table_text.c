#include "cli/table_text.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/field.h"
#include "cli/moment.h"
#include "cli/width.h"

#define GAP 2
#define BAR_WIDTH 50
/* One thread measures a little over 100% now and then, which is no reason to halve every bar. */
#define BAR_OVERSHOOT_PERCENT 10
#define MIN_FLEXIBLE_WIDTH 8
/* Where the width has no limit nothing is cut, but one long name does not push every row apart. */
#define MAX_PADDED_WIDTH 72

enum type {
	TYPE_TEXT,
	TYPE_COUNT,
	TYPE_PERCENT,
	TYPE_SECONDS,
	TYPE_TIME,
	TYPE_BAR,
	TYPE_SOURCE
};

static const struct {
	const char *name;
	bool is_number, is_flexible;
	unsigned min_width;
} types[] = {
	[TYPE_TEXT] = {"text", .is_flexible = true},
	[TYPE_COUNT] = {"count", .is_number = true},
	[TYPE_PERCENT] = {"percent", .is_number = true, .min_width = sizeof("100.0%") - 1},
	[TYPE_SECONDS] = {"seconds", .is_number = true},
	[TYPE_TIME] = {"time", .is_number = false},
	[TYPE_BAR] = {"bar", .is_flexible = true, .min_width = BAR_WIDTH},
	[TYPE_SOURCE] = {"source", .is_flexible = true},
};

struct column {
	const char *key, *title;
	enum type type;
	unsigned wanted; /* By its widest cell; 0 hides the column. */
	unsigned width;
};

struct table_text {
	json_t *json;
	struct source_text *sources;
	struct column *columns;
	size_t n_columns;
	/* The limit that the widths were set for, unless rows were measured since. */
	bool is_laid_out;
	unsigned limit;
	/* What a full bar stands for, and what the reader has been told that it does. */
	double bar_percent, told_bar_percent;
	char *told_date;
};

struct table_text *table_text_new(json_t *columns, struct source_text *sources)
{
	struct table_text *t = g_new(struct table_text, 1);
	*t = (struct table_text){
		.json = json_incref(columns),
		.sources = sources,
		.columns = g_new0(struct column, json_array_size(columns)),
		.bar_percent = 100,
		.told_bar_percent = 100,
		.told_date = moment_format((int64_t)clock_ns(CLOCK_REALTIME), MOMENT_DATE),
	};
	size_t i;
	json_t *json;
	json_array_foreach(columns, i, json) {
		if (g_str_equal(field_text(json, "only"), "programs"))
			continue;
		struct column *c = &t->columns[t->n_columns++];
		c->key = field_text(json, "key");
		c->title = field_text(json, "title");
		for (size_t type = 0; type < G_N_ELEMENTS(types); type++)
			if (g_str_equal(types[type].name, field_text(json, "type")))
				c->type = type;
	}
	return t;
}

void table_text_free(struct table_text *t)
{
	json_decref(t->json);
	g_free(t->columns);
	g_free(t->told_date);
	g_free(t);
}

bool table_text_has_columns(const struct table_text *t, const json_t *columns)
{
	return json_equal(t->json, columns);
}

static char *format_percent(double percent)
{
	/* What is there at all does not look like nothing. */
	return percent > 0 && percent < 0.05 ? g_strdup("<0.1%")
					     : g_strdup_printf("%.1f%%", percent);
}

/* Of a bar, its label. */
static char *cell_text(struct table_text *t, const struct column *c, const json_t *cell)
{
	if (!cell || json_is_null(cell) || json_is_string(cell))
		return text_printable(json_string_value(cell) ?: "");
	switch (c->type) {
	case TYPE_PERCENT:
		return format_percent(json_number_value(cell));
	case TYPE_SECONDS:
		return g_strdup_printf("%.3f", json_number_value(cell));
	case TYPE_TIME:
		return moment_format(json_integer_value(cell), MOMENT_CLOCK);
	case TYPE_BAR:
		return text_printable(field_text(cell, "label"));
	case TYPE_SOURCE:
		return source_text_line(t->sources, field_text(cell, "file"),
					field_integer(cell, "line"));
	default:
		return g_strdup_printf("%" PRId64, (int64_t)json_integer_value(cell));
	}
}

void table_text_measure(struct table_text *t, const json_t *cells)
{
	t->is_laid_out = false;
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++) {
		const json_t *cell = json_object_get(cells, c->key);
		g_autofree char *text = cell_text(t, c, cell);
		if (c->type == TYPE_BAR && cell) {
			double n_cores =
				(field_number(cell, "percent") - BAR_OVERSHOOT_PERCENT) / 100;
			t->bar_percent = MAX(t->bar_percent, 100 * ceil(n_cores));
		} else if (!*text) {
			continue;
		}
		unsigned width = MAX(width_of(text), width_of(c->title));
		c->wanted = MAX(c->wanted, MAX(width, types[c->type].min_width));
	}
}

/* Sets the widths, with no flexible column wider than `cap`. Returns that of the table. */
static uint64_t set_widths(struct table_text *t, unsigned cap)
{
	uint64_t total = 0;
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++) {
		/* A bar says less than the names beside it. */
		unsigned own_cap = c->type == TYPE_BAR ? MAX(cap / 2, MIN_FLEXIBLE_WIDTH) : cap;
		c->width = types[c->type].is_flexible ? MIN(c->wanted, own_cap) : c->wanted;
		total += c->width ? c->width + (total ? GAP : 0) : 0;
	}
	return total;
}

static void lay_out(struct table_text *t, unsigned limit)
{
	if (t->is_laid_out && t->limit == limit)
		return;
	t->is_laid_out = true;
	t->limit = limit;
	if (limit) {
		unsigned cap = MAX(2 * limit, MIN_FLEXIBLE_WIDTH);
		while (set_widths(t, cap) > limit && cap > MIN_FLEXIBLE_WIDTH)
			cap--;
		return;
	}
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++)
		c->width = MIN(c->wanted, MAX_PADDED_WIDTH);
}

/* The label follows the bar, and shortens it if the two do not fit in `room`. */
static char *draw_bar(double share, unsigned width, unsigned room, const char *label)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	bool has_blocks = g_get_charset(NULL);
	unsigned label_room = *label ? MIN(width_of(label) + 1, room) : 0;
	double length = MIN(CLAMP(share, 0, 1) * width, room - label_room);
	long n_eighths = has_blocks ? lround(8 * length) : 8 * lround(length);

	GString *bar = g_string_new(NULL);
	for (long i = 0; i < n_eighths / 8; i++)
		g_string_append(bar, has_blocks ? "█" : "#");
	g_string_append(bar, eighths[n_eighths % 8]);
	g_string_append_printf(bar, "%s%s", bar->len && *label ? " " : "", label);
	return g_string_free(bar, FALSE);
}

/* With no cells, the titles. */
static void put_line(struct table_text *t, const json_t *cells, const char *style,
		     struct output *out)
{
	lay_out(t, out->width);
	g_autoptr(GString) line = g_string_new(NULL);
	unsigned start = 0, used = 0;
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++) {
		if (!c->width)
			continue;
		const json_t *cell = json_object_get(cells, c->key);
		g_autofree char *text = cells ? cell_text(t, c, cell) : text_printable(c->title);
		bool is_last = c == t->columns + t->n_columns - 1;
		unsigned room = !t->limit                     ? G_MAXUINT
				: is_last && t->limit > start ? MAX(t->limit - start, c->width)
							      : c->width;
		g_autofree char *bar =
			cells && c->type == TYPE_BAR
				? draw_bar(field_number(cell, "percent") / t->bar_percent, c->width,
					   room, text)
				: NULL;
		g_autofree char *fitted = width_fit(
			bar ?: text, room, cells && c->type == TYPE_TEXT ? CUT_MIDDLE : CUT_END);

		unsigned width = width_of(fitted);
		unsigned at =
			start + (types[c->type].is_number ? c->width - MIN(width, c->width) : 0);
		at = used ? MAX(at, used + GAP) : at;
		if (width) {
			g_string_append_printf(line, "%*s%s", (int)(at - used), "", fitted);
			used = at + width;
		}
		start += c->width + GAP;
	}
	if (!cells && !line->len)
		return;
	g_autofree char *fitted = width_fit(line->str, t->limit ?: G_MAXUINT, CUT_END);
	output_styled(out, style, fitted);
	g_string_append_c(out->text, '\n');
}

void table_text_put_header(struct table_text *t, struct output *out)
{
	put_line(t, NULL, "heading", out);
}

/* A row has room only for the time of day, so a date other than today gets a line of its own. */
static void tell_date(struct table_text *t, const json_t *cells, struct output *out)
{
	const struct column *c = t->columns, *end = c + t->n_columns;
	while (c < end && c->type != TYPE_TIME)
		c++;
	if (c == end || !json_is_integer(json_object_get(cells, c->key)))
		return;
	char *date = moment_format(field_integer(cells, c->key), MOMENT_DATE);
	if (!g_str_equal(date, t->told_date))
		output_linef(out, "dim", "-- %s --", date);
	g_free(t->told_date);
	t->told_date = date;
}

void table_text_put_row(struct table_text *t, const json_t *cells, const char *style,
			struct output *out)
{
	if (t->bar_percent != t->told_bar_percent)
		output_linef(out, "dim", "-- a full bar is %.0f%% --", t->bar_percent);
	t->told_bar_percent = t->bar_percent;
	tell_date(t, cells, out);
	put_line(t, cells, style, out);
}
