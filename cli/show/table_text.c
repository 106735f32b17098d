#include "cli/show/table_text.h"

#include <math.h>

#include "base/clock.h"
#include "base/text/text.h"
#include "cli/show/moment.h"
#include "cli/terminal/width.h"
#include "proto/field.h"

#define GAP 2
#define BAR_WIDTH 50
/* The scale of the bars grows only once a value is this far beyond it. One thread sometimes
 * measures a little over 100%, which is no reason to halve every bar. */
#define BAR_OVERSHOOT_PERCENT 10
#define MIN_FLEXIBLE_WIDTH 8
/* If the output has no width limit nothing is cut, but columns are padded only to this width, so
 * that one long name does not push every row apart. */
#define MAX_PADDED_WIDTH 72

enum type {
	TYPE_TEXT,
	TYPE_COUNT,
	TYPE_PERCENT,
	TYPE_SECONDS,
	TYPE_TIME,
	TYPE_BAR,
	TYPE_SOURCE,
	TYPE_BYTES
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
	[TYPE_BYTES] = {"bytes", .is_number = true, .min_width = sizeof("1023M") - 1},
};

struct column {
	const char *key, *title;
	enum type type;
	unsigned least;  /* The minimum that its title and type ask for. */
	unsigned wanted; /* The width of its widest cell; 0 hides the column. */
	unsigned width;
};

struct table_text {
	json_t *json;
	struct source_text *sources;
	struct column *columns;
	size_t n_columns;
	/* Whether the widths are up to date for the width limit `limit`. Measuring a row clears
	 * this. */
	bool is_laid_out;
	unsigned limit;
	/* The percentage that a full bar stands for, and the last such scale that the user was
	 * told. */
	double bar_percent, told_bar_percent;
	bool has_blocks;
	unsigned n_told_titles; /* How many titles the last header had. */
	/* A cache for formatting times, and the time whose date the user was last told. */
	struct moment moment, told;
	/* Buffers for the current cell and line. They are reused, since a timeline has a row for
	 * every second. */
	GString *cell, *line;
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
		.has_blocks = g_get_charset(NULL),
		.cell = g_string_new(NULL),
		.line = g_string_new(NULL),
	};
	moment_set(&t->told, (int64_t)clock_ns(CLOCK_REALTIME));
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
		c->least = MAX(width_of(c->title), types[c->type].min_width);
	}
	return t;
}

void table_text_free(struct table_text *t)
{
	json_decref(t->json);
	g_free(t->columns);
	g_string_free(t->cell, TRUE);
	g_string_free(t->line, TRUE);
	g_free(t);
}

bool table_text_has_columns(const struct table_text *t, const json_t *columns)
{
	return json_equal(t->json, columns);
}

/* Sets the text to value / 10^n_decimals, several times faster than printf. */
static GString *set_decimal(GString *text, int64_t value, int n_decimals)
{
	char digits[24], *at = digits + sizeof(digits);
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	for (int place = 0; rest || place <= n_decimals; place++, rest /= 10) {
		if (place && place == n_decimals)
			*--at = '.';
		*--at = (char)('0' + rest % 10);
	}
	if (value < 0)
		*--at = '-';
	return g_string_append_len(g_string_truncate(text, 0), at, digits + sizeof(digits) - at);
}

/* Sets the text to a size as `ls -h` gives it, such as 512M or 1.2G. */
static const char *set_size(GString *text, double size)
{
	const char *unit = "BKMGTPE";
	for (; size >= 1023.5 && unit[1]; unit++)
		size /= 1024;
	bool has_tenths = size < 9.95 && *unit != 'B';
	set_decimal(text, llrint(has_tenths ? 10 * size : size), has_tenths);
	return (size > 0 ? g_string_append_c(text, *unit) : text)->str;
}

static const char *set_taken(GString *text, char *taken)
{
	g_string_assign(text, taken);
	g_free(taken);
	return text->str;
}

static const char *set_printable(GString *text, const char *raw)
{
	return *raw ? set_taken(text, text_printable(raw)) : "";
}

/* Returns a cell's text, which for a bar is its label. The text is valid until the next call. */
static const char *cell_text(struct table_text *t, const struct column *c, const json_t *cell)
{
	if (!cell || json_is_null(cell) || json_is_string(cell))
		return set_printable(t->cell, json_string_value(cell) ?: "");
	double real = json_number_value(cell);
	switch (c->type) {
	case TYPE_PERCENT:
		/* A tiny share must not be printed as 0.0%. */
		if (real > 0 && real < 0.05)
			return "<0.1%";
		return g_string_append_c(set_decimal(t->cell, llrint(10 * real), 1), '%')->str;
	case TYPE_SECONDS:
		return set_decimal(t->cell, llrint(1000 * real), 3)->str;
	case TYPE_TIME:
		moment_set(&t->moment, json_integer_value(cell));
		return t->moment.clock;
	case TYPE_BAR:
		return set_printable(t->cell, field_text(cell, "label"));
	case TYPE_SOURCE:
		return set_taken(t->cell, source_text_line(t->sources, cell));
	case TYPE_BYTES:
		return set_size(t->cell, real);
	default:
		return set_decimal(t->cell, json_integer_value(cell), 0)->str;
	}
}

void table_text_measure(struct table_text *t, const json_t *cells)
{
	t->is_laid_out = false;
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++) {
		if (c->type == TYPE_TIME && c->wanted)
			continue; /* All times have the same width. */
		const json_t *cell = json_object_get(cells, c->key);
		const char *text = cell_text(t, c, cell);
		if (c->type == TYPE_BAR && cell) {
			double n_cores =
				(field_number(cell, "percent") - BAR_OVERSHOOT_PERCENT) / 100;
			t->bar_percent = MAX(t->bar_percent, 100 * ceil(n_cores));
		} else if (!*text) {
			continue;
		}
		unsigned width = width_of(text);
		c->wanted = MAX(c->wanted, MAX(width, c->least));
	}
}

/* Sets the widths, with no flexible column wider than `cap`. Returns the table's width. */
static uint64_t set_widths(struct table_text *t, unsigned cap)
{
	uint64_t total = 0;
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++) {
		/* A bar gets half the cap, since it says less than the names beside it. */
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

/* Lengthens the line by `size` bytes, and returns a pointer to them. */
static char *extend(GString *line, size_t size)
{
	return g_string_set_size(line, line->len + size)->str + line->len - size;
}

/* Each of the next three functions appends to t->line, and returns the width of what it added. */
static unsigned put_spaces(struct table_text *t, unsigned n)
{
	memset(extend(t->line, n), ' ', n);
	return n;
}

static unsigned put_fitted(struct table_text *t, const char *text, unsigned room, enum cut cut)
{
	unsigned width = width_of(text);
	g_autofree char *fitted = width > room ? width_fit(text, room, cut) : NULL;
	g_string_append(t->line, fitted ?: text);
	return fitted ? width_of(fitted) : width;
}

/* The label follows the bar, and shortens it if the two do not fit in `room`. */
static unsigned put_bar(struct table_text *t, double share, unsigned width, unsigned room,
			const char *label)
{
	static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	static const char block[] = "█";
	unsigned label_room = *label ? MIN(width_of(label) + 1, room) : 0;
	double length = MIN(CLAMP(share, 0, 1) * width, room - label_room);
	unsigned n_eighths = (unsigned)(t->has_blocks ? lround(8 * length) : 8 * lround(length));

	unsigned used = n_eighths / 8;
	if (t->has_blocks) {
		char *at = extend(t->line, used * strlen(block));
		for (unsigned i = 0; i < used; i++)
			at = mempcpy(at, block, strlen(block));
	} else {
		memset(extend(t->line, used), '#', used);
	}
	g_string_append(t->line, eighths[n_eighths % 8]);
	used += n_eighths % 8 > 0;
	if (!*label)
		return used;
	used += put_spaces(t, used > 0);
	return used + put_fitted(t, label, room - used, CUT_END);
}

/* Returns the width that a cell may use. Text that is too long for its column may run on through
 * the empty cells after it. */
static unsigned find_room(struct table_text *t, const struct column *c, const json_t *cells,
			  unsigned start)
{
	if (!t->limit)
		return G_MAXUINT;
	bool runs_on = cells && c->type == TYPE_TEXT && c->width < c->wanted;
	unsigned room = c->width;
	for (const struct column *next = c + 1; next < t->columns + t->n_columns; next++) {
		if (!next->width)
			continue;
		if (!runs_on || next->type == TYPE_BAR ||
		    *cell_text(t, next, json_object_get(cells, next->key)))
			return room;
		room += GAP + next->width;
	}
	return MAX(t->limit - MIN(start, t->limit), c->width);
}

/* Prints a row, or the column titles if `cells` is NULL. */
static void put_line(struct table_text *t, const json_t *cells, const char *style,
		     struct output *out)
{
	lay_out(t, out->width);
	GString *line = g_string_truncate(t->line, 0);
	unsigned start = 0, used = 0;
	for (struct column *c = t->columns; c < t->columns + t->n_columns; c++) {
		if (!c->width)
			continue;
		const json_t *cell = json_object_get(cells, c->key);
		unsigned room = find_room(t, c, cells, start);
		const char *text = cells ? cell_text(t, c, cell) : set_printable(t->cell, c->title);

		unsigned at =
			start +
			(types[c->type].is_number ? c->width - MIN(width_of(text), c->width) : 0);
		at = used ? MAX(at, used + GAP) : at;

		size_t length = line->len;
		put_spaces(t, at - used);
		unsigned width =
			cells && c->type == TYPE_BAR
				? put_bar(t, field_number(cell, "percent") / t->bar_percent,
					  c->width, room, text)
				: put_fitted(t, text, room,
					     cells && c->type == TYPE_TEXT ? CUT_MIDDLE : CUT_END);
		if (width)
			used = at + width;
		else
			g_string_truncate(line, length);
		start += c->width + GAP;
	}
	if (!cells && !line->len)
		return;
	g_autofree char *fitted =
		t->limit && used > t->limit ? width_fit(line->str, t->limit, CUT_END) : NULL;
	output_styled(out, style, fitted ?: line->str);
	g_string_append_c(out->text, '\n');
}

static unsigned count_titles(const struct table_text *t)
{
	unsigned n = 0;
	for (const struct column *c = t->columns; c < t->columns + t->n_columns; c++)
		n += c->wanted && *c->title;
	return n;
}

void table_text_put_header(struct table_text *t, struct output *out)
{
	t->n_told_titles = count_titles(t);
	put_line(t, NULL, "heading", out);
}

/* A row has room only for the time of day, so the date gets a line of its own whenever it changes,
 * and at the start unless it is today. */
static void tell_date(struct table_text *t, const json_t *cells, struct output *out)
{
	const struct column *c = t->columns, *end = c + t->n_columns;
	while (c < end && c->type != TYPE_TIME)
		c++;
	if (c == end || !json_is_integer(json_object_get(cells, c->key)))
		return;
	moment_set(&t->moment, field_integer(cells, c->key));
	if (!g_str_equal(t->moment.date, t->told.date))
		output_linef(out, "dim", "-- %s --", t->moment.date);
	t->told = t->moment;
}

void table_text_put_row(struct table_text *t, const json_t *cells, const char *style,
			struct output *out)
{
	/* In a table that is printed as it arrives, a column may get its first cell late. */
	if (count_titles(t) != t->n_told_titles)
		table_text_put_header(t, out);
	if (t->bar_percent != t->told_bar_percent)
		output_linef(out, "dim", "-- a full bar is %.0f%% --", t->bar_percent);
	t->told_bar_percent = t->bar_percent;
	tell_date(t, cells, out);
	put_line(t, cells, style, out);
}
