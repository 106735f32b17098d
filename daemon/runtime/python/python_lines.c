#include "runtime/python/python_lines.h"

#include "base/cursor.h"

#define CODE_UNIT 2

struct decoder {
	struct cursor table;
	GArray *runs;
	int64_t line;
	uint64_t offset;
};

static void add_run(struct decoder *d, uint64_t size, bool has_line)
{
	if (!size || cursor_failed(&d->table))
		return;
	d->offset = MIN(d->offset + size, UINT32_MAX);
	struct python_run run = {(uint32_t)d->offset,
				 has_line && d->line > 0 && d->line <= INT32_MAX ? d->line : 0};
	GArray *runs = d->runs;
	if (runs->len && g_array_index(runs, struct python_run, runs->len - 1).line == run.line)
		g_array_set_size(runs, runs->len - 1);
	g_array_append_val(runs, run);
}

/* Each entry is two bytes: a length of bytecode, and the change of line that applies after it. */
static void decode_3_6(struct decoder *d)
{
	add_run(d, cursor_u8(&d->table), true);
	d->line += (int8_t)cursor_u8(&d->table);
}

/* Each entry is two bytes: a length of bytecode, and the change of line that applies to it. A
 * change of -128 means that the bytecode has no line. */
static void decode_3_10(struct decoder *d)
{
	uint8_t size = cursor_u8(&d->table);
	int8_t change = (int8_t)cursor_u8(&d->table);
	if (change != INT8_MIN)
		d->line += change;
	add_run(d, size, change != INT8_MIN);
}

/* Reads a signed varint. Each byte holds six bits, lowest first, and the value's lowest bit is the
 * sign. */
static int64_t read_change(struct cursor *c)
{
	int64_t value = 0;
	uint8_t byte = 0x40;
	for (unsigned shift = 0; shift < 36 && (byte & 0x40); shift += 6) {
		byte = cursor_u8(c);
		value |= (int64_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* An entry's first byte is the only one with its top bit set, and holds the entry's form and its
 * length in code units. Forms up to 9 do not change the line. The bytes after the line give
 * columns, and are skipped. */
static void decode_3_11(struct decoder *d)
{
	enum {
		SAME_LINE = 10,
		TWO_LINES_ON = 12,
		NO_COLUMNS,
		LONG_FORM,
		NO_LOCATION
	};
	uint8_t first = cursor_u8(&d->table), form = first >> 3 & 15;
	if (!(first & 0x80))
		return;
	if (form >= SAME_LINE && form <= TWO_LINES_ON)
		d->line += form - SAME_LINE;
	else if (form == NO_COLUMNS || form == LONG_FORM)
		d->line += read_change(&d->table);
	add_run(d, ((first & 7) + UINT64_C(1)) * CODE_UNIT, form != NO_LOCATION);
}

GArray *python_lines_decode(enum python_line_format format, int32_t first_line, const void *table,
			    size_t size, bool is_cut)
{
	struct decoder d = {
		.table = cursor_make(table, size),
		.runs = g_array_new(FALSE, FALSE, sizeof(struct python_run)),
		.line = first_line,
	};
	void (*decode_entry)(struct decoder *) = format == PYTHON_LINES_3_6    ? decode_3_6
						 : format == PYTHON_LINES_3_10 ? decode_3_10
									       : decode_3_11;
	while (cursor_left(&d.table))
		decode_entry(&d);
	/* The oldest format does not say where its last line ends. */
	if (format == PYTHON_LINES_3_6 && !is_cut)
		add_run(&d, UINT32_MAX, true);
	return d.runs;
}

uint32_t python_lines_find(const GArray *runs, uint32_t instruction)
{
	const struct python_run *run = (const struct python_run *)runs->data;
	guint low = 0, high = runs->len;
	while (low < high) {
		guint middle = (low + high) / 2;
		if (run[middle].end <= instruction)
			low = middle + 1;
		else
			high = middle;
	}
	return low < runs->len ? run[low].line : 0;
}
