#include "elf/names/fold_lines.h"

/* The ranges of the functions that share one entry, by variant, with the deepest scopes first. */
struct group {
	struct builder *builder;
	struct debug_names *names;
	Dwarf_Die *unit;
	Dwarf_Lines *lines;
	size_t n_lines;
	const struct fold_range *ranges;
	size_t n_ranges;
	const GArray *others;
};

struct row {
	const char *file;
	uint32_t line;
	uint32_t home; /* The first line of the function that the row belongs to, or 0. */
};

static int compare_ranges(const void *left, const void *right)
{
	const struct fold_range *a = left, *b = right;
	if (a->scope->entry != b->scope->entry)
		return a->scope->entry < b->scope->entry ? -1 : 1;
	if (a->definition != b->definition)
		return a->definition->variant < b->definition->variant ? -1 : 1;
	return (int)b->scope->depth - (int)a->scope->depth;
}

static uint64_t address_of(const struct group *g, size_t index)
{
	Dwarf_Addr address = UINT64_MAX;
	dwarf_lineaddr(dwarf_onesrcline(g->lines, index), &address);
	return address;
}

static size_t first_row_from(const struct group *g, uint64_t address)
{
	size_t low = 0, high = g->n_lines;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (address_of(g, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct row read_row(const struct group *g, size_t index)
{
	Dwarf_Line *line = dwarf_onesrcline(g->lines, index);
	bool is_end_mark;
	int number;
	if (dwarf_lineendsequence(line, &is_end_mark) != 0 || is_end_mark ||
	    dwarf_lineno(line, &number) != 0)
		return (struct row){0};
	struct row row = {debug_names_path(g->names, g->unit, dwarf_linesrc(line, NULL, NULL)),
			  (uint32_t)number};
	for (size_t i = 0; i < g->n_ranges; i++) {
		const struct symbols_scope *scope = g->ranges[i].scope;
		if (scope->file == row.file && scope->first_line <= row.line)
			row.home = MAX(row.home, scope->first_line);
	}
	for (guint i = 0; i < g->others->len; i++) {
		const struct builder_function *f =
			&g_array_index(g->others, struct builder_function, i);
		if (f->file == row.file && f->first_line <= row.line)
			row.home = MAX(row.home, f->first_line);
	}
	return row;
}

/* Gives each variant the last of `rows` that is its own. They all describe the code from `start`.
 */
static void share_rows(const struct group *g, const GArray *rows, uint64_t start, uint64_t end)
{
	const struct fold_definition *done = NULL;
	for (const struct fold_range *r = g->ranges; r < g->ranges + g->n_ranges; r++) {
		if (r->definition == done || start < r->start || start >= r->end)
			continue;
		done = r->definition;
		for (guint i = rows->len; i-- > 0;) {
			const struct row *row = &g_array_index(rows, struct row, i);
			if (!row->home || row->file != r->scope->file ||
			    row->home != r->scope->first_line)
				continue;
			uint32_t variant = MAX(done->variant, 1);
			builder_add_line(g->builder, symbols_in_variant(start, variant),
					 symbols_in_variant(MIN(end, r->end), variant), row->file,
					 row->line);
			break;
		}
	}
}

static void add_span(const struct group *g, uint64_t start, uint64_t end)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	for (size_t at = first_row_from(g, start); at < g->n_lines && address_of(g, at) < end;) {
		uint64_t address = address_of(g, at);
		g_array_set_size(rows, 0);
		for (; at < g->n_lines && address_of(g, at) == address; at++) {
			struct row row = read_row(g, at);
			g_array_append_val(rows, row);
		}
		share_rows(g, rows, address, address_of(g, at));
	}
}

/* Returns whether more than one sequence of rows ends where a part of the function does. */
static bool is_shared(const struct group *g)
{
	for (const struct fold_range *r = g->ranges; r < g->ranges + g->n_ranges; r++) {
		size_t n_ends = 0;
		for (size_t at = r->scope->caller ? g->n_lines : first_row_from(g, r->end);
		     at < g->n_lines && address_of(g, at) == r->end; at++) {
			bool is_end_mark = false;
			dwarf_lineendsequence(dwarf_onesrcline(g->lines, at), &is_end_mark);
			if ((n_ends += is_end_mark) > 1)
				return true;
		}
	}
	return false;
}

static void add_group(const struct group *g)
{
	for (const struct fold_range *r = g->ranges; r < g->ranges + g->n_ranges; r++) {
		r->definition->lines = (struct builder_lines){0};
		if (r->definition == g->ranges->definition && !r->scope->caller)
			add_span(g, r->start, r->end);
	}
}

void fold_lines_add(struct builder *b, struct debug_names *names, Dwarf_Die *unit, GArray *ranges,
		    const GArray *others)
{
	struct line_table table;
	if (!debug_names_line_table(unit, &table))
		return;
	struct group g = {b, names, unit, table.lines, table.n_lines, .others = others};
	g_array_sort(ranges, compare_ranges);
	const struct fold_range *all = (const struct fold_range *)ranges->data;
	for (size_t first = 0, end = 0; first < ranges->len; first = end) {
		while (end < ranges->len && all[end].scope->entry == all[first].scope->entry)
			end++;
		g.ranges = all + first;
		g.n_ranges = end - first;
		if (all[first].definition != all[end - 1].definition || is_shared(&g))
			add_group(&g);
	}
}
