#include "elf/names/builder.h"

#include "base/compare.h"
#include "store/symbols/symbols_writer.h"

struct range {
	uint64_t start, end;
	const struct symbols_scope *scope;
	enum builder_source source;
};

struct line {
	uint64_t start;
	const char *file;
	uint32_t size, number;
};

struct call {
	uint64_t address; /* The last byte of the instruction. */
	uint64_t callee;
};

struct builder {
	GStringChunk *text;
	GHashTable *strings; /* The set of strings in `text`, hashed by content. */
	GHashTable *copies;  /* The same strings, hashed by pointer. */
	GPtrArray *scopes;
	GArray *ranges, *lines, *calls;
	struct symbols_checksum_set *checksums;
	unsigned sources; /* A bit for each enum builder_source that has added a range. */
};

struct builder *builder_new(void)
{
	struct builder *b = g_new0(struct builder, 1);
	b->text = g_string_chunk_new(1 << 16);
	b->strings = g_hash_table_new(g_str_hash, g_str_equal);
	b->copies = g_hash_table_new(NULL, NULL);
	b->scopes = g_ptr_array_new_with_free_func(g_free);
	b->ranges = g_array_new(FALSE, FALSE, sizeof(struct range));
	b->lines = g_array_new(FALSE, FALSE, sizeof(struct line));
	b->calls = g_array_new(FALSE, FALSE, sizeof(struct call));
	b->checksums = symbols_checksum_set_new();
	return b;
}

void builder_free(struct builder *b)
{
	if (!b)
		return;
	g_string_chunk_free(b->text);
	g_hash_table_unref(b->strings);
	g_hash_table_unref(b->copies);
	g_ptr_array_unref(b->scopes);
	g_array_unref(b->ranges);
	g_array_unref(b->lines);
	g_array_unref(b->calls);
	symbols_checksum_set_free(b->checksums);
	g_free(b);
}

const char *builder_string(struct builder *b, const char *string)
{
	if (!string || !*string)
		return "";
	if (g_hash_table_contains(b->copies, string))
		return string;
	char *copy = g_hash_table_lookup(b->strings, string);
	if (!copy) {
		copy = g_string_chunk_insert(b->text, string);
		g_hash_table_add(b->strings, copy);
		g_hash_table_add(b->copies, copy);
	}
	return copy;
}

static struct symbols_scope *new_scope(struct builder *b, uint64_t entry,
				       const struct builder_function *function)
{
	struct symbols_scope *scope = g_new(struct symbols_scope, 1);
	*scope = (struct symbols_scope){
		.name = builder_string(b, function->name),
		.file = builder_string(b, function->file),
		.first_line = function->first_line,
		.call_file = "",
		.entry = entry,
	};
	g_ptr_array_add(b->scopes, scope);
	return scope;
}

const struct symbols_scope *builder_add_function(struct builder *b, uint64_t entry,
						 const struct builder_function *function)
{
	return new_scope(b, entry, function);
}

const struct symbols_scope *builder_add_inlined(struct builder *b,
						const struct symbols_scope *caller,
						const struct builder_function *function,
						const char *call_file, uint32_t call_line)
{
	if (caller->depth + 1 >= SYMBOLS_MAX_FRAMES)
		return caller;
	struct symbols_scope *scope = new_scope(b, caller->entry, function);
	scope->caller = caller;
	scope->depth = caller->depth + 1;
	scope->call_file = builder_string(b, call_file);
	scope->call_line = call_line;
	return scope;
}

void builder_add_range(struct builder *b, enum builder_source source,
		       const struct symbols_scope *scope, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;
	struct range range = {.start = start, .end = end, .scope = scope, .source = source};
	g_array_append_val(b->ranges, range);
	b->sources |= 1u << source;
}

void builder_add_plain(struct builder *b, enum builder_source source, const char *name,
		       uint64_t start, uint64_t end)
{
	struct builder_function function = {.name = name};
	builder_add_range(b, source, builder_add_function(b, start, &function), start, end);
}

void builder_add_line(struct builder *b, uint64_t start, uint64_t end, const char *file,
		      uint32_t line)
{
	if (start >= end || end - start > UINT32_MAX)
		return;
	struct line added = {
		.start = start,
		.size = (uint32_t)(end - start),
		.file = builder_string(b, file),
		.number = line,
	};
	if (b->lines->len > 0) {
		struct line *last = &g_array_index(b->lines, struct line, b->lines->len - 1);
		if (last->start + last->size == start && last->file == added.file &&
		    last->number == line && last->size <= UINT32_MAX - added.size) {
			last->size += added.size;
			return;
		}
	}
	g_array_append_val(b->lines, added);
}

size_t builder_n_lines(const struct builder *b)
{
	return b->lines->len;
}

void builder_add_call(struct builder *b, uint64_t address, uint64_t callee)
{
	g_array_append_vals(b->calls, &(struct call){address - 1, callee}, 1);
}

void builder_rename(struct builder *b, const struct symbols_scope *scope, const char *name)
{
	((struct symbols_scope *)scope)->name = builder_string(b, name);
}

static void copy_lines(struct builder *b, struct builder_lines from, uint64_t start, uint64_t end,
		       size_t variant)
{
	size_t at = from.first;
	for (size_t high = from.end; at < high;) {
		size_t middle = at + (high - at) / 2;
		const struct line *line = &g_array_index(b->lines, struct line, middle);
		if (line->start + line->size <= start)
			at = middle + 1;
		else
			high = middle;
	}
	for (; at < from.end && g_array_index(b->lines, struct line, at).start < end; at++) {
		struct line line = g_array_index(b->lines, struct line, at);
		builder_add_line(b, symbols_in_variant(MAX(line.start, start), variant),
				 symbols_in_variant(MIN(line.start + line.size, end), variant),
				 line.file, line.number);
	}
}

/* `range` is a part of one of the folded functions themselves, and not of an inlined call. */
static void share_range(struct builder *b, const struct builder_fold *fold, struct range range)
{
	size_t own = symbols_variant_of(range.start);
	uint64_t start = symbols_without_variant(range.start);
	uint64_t end = start + (range.end - range.start);
	builder_add_range(b, SOURCE_FOLD, fold->scope, start, end);
	if (range.source == SOURCE_DWARF && own && own <= fold->n_variants)
		copy_lines(b, fold->variants[own - 1].lines, start, end, own);
	for (size_t i = 0; own <= 1 && i < fold->n_variants; i++)
		if (!fold->variants[i].has_ranges)
			builder_add_range(b, SOURCE_SYMBOL, fold->variants[i].scope,
					  symbols_in_variant(start, i + 1),
					  symbols_in_variant(end, i + 1));
}

void builder_fold(struct builder *b, GHashTable *folds)
{
	for (size_t i = 0, n = b->ranges->len; i < n; i++) {
		struct range *range = &g_array_index(b->ranges, struct range, i);
		if (range->source != SOURCE_SYMBOL && range->source != SOURCE_DWARF)
			continue;
		const struct builder_fold *fold =
			g_hash_table_lookup(folds, GSIZE_TO_POINTER(range->scope->entry));
		if (fold && range->source == SOURCE_DWARF && !symbols_variant_of(range->start)) {
			range->start = symbols_in_variant(range->start, 1);
			range->end = symbols_in_variant(range->end, 1);
		}
		if (fold && !range->scope->caller)
			share_range(b, fold, *range);
	}
}

void builder_add_checksum(struct builder *b, const char *file, uint64_t checksum)
{
	symbols_checksum_set_add(b->checksums, file, checksum);
}

static bool is_from_go(const char *file)
{
	return g_str_has_suffix(file, ".go") || g_str_has_suffix(file, ".s") ||
	       g_str_has_suffix(file, "<autogenerated>");
}

/* Any source file or line in a saved row came from Go's tables, unless the symbol file has DWARF.
 * That is being read again, with more of its split units, so only Go's rows need to be kept. */
static enum builder_source source_of_saved(const struct symbols_row *row, bool has_dwarf)
{
	if (!row->scope)
		return SOURCE_UNWIND;
	if (has_dwarf ? is_from_go(row->scope->file) : *row->scope->file || *row->file)
		return SOURCE_GO;
	return *row->scope->name ? SOURCE_SAVED : SOURCE_UNWIND;
}

static void add_saved_row(struct builder *b, const struct symbols_row *row, uint64_t end,
			  bool has_dwarf)
{
	enum builder_source source = source_of_saved(row, has_dwarf);
	if (row->scope)
		builder_add_range(b, source, row->scope, row->address, end);
	if (*row->file && source == SOURCE_GO)
		builder_add_line(b, row->address, end, row->file, row->line);
}

int builder_add_saved(struct builder *b, struct symbols *saved)
{
	bool has_dwarf = symbols_head(saved)->flags & SYMBOLS_FROM_DWARF;
	const struct symbols_row *last = NULL;
	for (size_t block = 0; block < symbols_n_blocks(saved); block++) {
		const struct symbols_row *rows;
		size_t n_rows;
		int r = symbols_rows(saved, block, &rows, &n_rows);
		if (r < 0)
			return r;
		for (size_t i = 0; i < n_rows; last = &rows[i++]) {
			uint64_t end = rows[i].address;
			if (symbols_variant_of(end))
				return 0;
			if (last)
				add_saved_row(b, last, end, has_dwarf);
		}
	}
	return 0;
}

bool builder_has_lines_of(const struct builder *b, struct symbols *saved)
{
	g_autoptr(GArray) lines = g_array_copy(b->lines);
	g_array_sort(lines, compare_u64);
	size_t next = 0;
	uint64_t reached = 0; /* The furthest end of the lines before `next`. */
	const struct symbols_row *last = NULL;
	for (size_t block = 0; block < symbols_n_blocks(saved); block++) {
		const struct symbols_row *rows;
		size_t n_rows;
		if (symbols_rows(saved, block, &rows, &n_rows) < 0)
			return false;
		for (size_t i = 0; i < n_rows; last = &rows[i++]) {
			if (!last || !last->line)
				continue;
			for (; next < lines->len; next++) {
				const struct line *line = &g_array_index(lines, struct line, next);
				if (line->start > MAX(reached, last->address))
					break;
				reached = MAX(reached, line->start + line->size);
			}
			if (reached < rows[i].address)
				return false;
		}
	}
	return true;
}

GArray *builder_boundaries(const struct builder *b)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (size_t i = 0; i < b->ranges->len; i++) {
		const struct range *range = &g_array_index(b->ranges, struct range, i);
		g_array_append_val(all, range->start);
		g_array_append_val(all, range->end);
	}
	g_array_sort(all, compare_u64);
	return all;
}

bool builder_has_source(const struct builder *b, enum builder_source source)
{
	return b->sources & (1u << source);
}

/* The state of the sweep that turns overlapping ranges into rows.
 *
 * A symbol file needs one scope and one line for each address, but ranges overlap: several sources
 * describe the same function, and inlined calls lie inside their callers. The sweep sorts ranges
 * and lines by start, and visits each address at which the answer can change. There, the strongest
 * range that covers the address gives the scope. Ranges are ranked by source, then by depth of
 * inlining, and then the inner range beats the outer. A row is written only if its scope, file or
 * line differs from that of the previous row. */
struct sweep {
	const struct builder *builder;
	size_t next_range, next_line, next_call;
	/* The ranges that have started, as a stack with the strongest on top. A range that has
	 * ended is removed only when it reaches the top. A new range nearly always belongs on top,
	 * so a sorted array does the work of a heap. */
	GPtrArray *open;
	uint64_t next; /* The nearest address after the current one at which something changes. */
};

static bool is_weaker(const struct range *a, const struct range *b)
{
	if (a->source != b->source)
		return a->source < b->source;
	if (a->scope->depth != b->scope->depth)
		return a->scope->depth < b->scope->depth;
	/* Of two overlapping symbols, the inner one is more specific. */
	return a->start != b->start ? a->start < b->start : a->end > b->end;
}

static void open_range(GPtrArray *open, struct range *range)
{
	size_t at = open->len;
	while (at > 0 && is_weaker(range, open->pdata[at - 1]))
		at--;
	g_ptr_array_insert(open, (int)at, range);
}

static const struct range *strongest_at(GPtrArray *open, uint64_t address)
{
	for (; open->len > 0; g_ptr_array_remove_index(open, open->len - 1)) {
		const struct range *top = open->pdata[open->len - 1];
		if (top->end > address)
			return top;
	}
	return NULL;
}

/* Returns the source of the row's scope. */
static enum builder_source sweep_scope(struct sweep *s, struct symbols_row *row)
{
	GArray *ranges = s->builder->ranges;
	strongest_at(s->open, row->address);
	for (; s->next_range < ranges->len; s->next_range++) {
		struct range *range = &g_array_index(ranges, struct range, s->next_range);
		if (range->start > row->address) {
			s->next = MIN(s->next, range->start);
			break;
		}
		open_range(s->open, range);
	}
	const struct range *top = strongest_at(s->open, row->address);
	if (!top)
		return SOURCE_UNWIND;
	row->scope = top->scope;
	s->next = MIN(s->next, top->end);
	return top->source;
}

static void sweep_line(struct sweep *s, struct symbols_row *row)
{
	GArray *lines = s->builder->lines;
	for (; s->next_line < lines->len; s->next_line++) {
		const struct line *line = &g_array_index(lines, struct line, s->next_line);
		if (line->start > row->address) {
			s->next = MIN(s->next, line->start);
			return;
		}
		if (line->start + line->size > row->address) {
			row->file = line->file;
			row->line = line->number;
			s->next = MIN(s->next, line->start + line->size);
			return;
		}
	}
}

static void sweep_call(struct sweep *s, struct symbols_row *row)
{
	GArray *calls = s->builder->calls;
	for (; s->next_call < calls->len; s->next_call++) {
		const struct call *call = &g_array_index(calls, struct call, s->next_call);
		if (call->address > row->address) {
			s->next = MIN(s->next, call->address);
			return;
		}
		if (call->address == row->address && row->address != UINT64_MAX) {
			row->callee = call->callee;
			s->next = row->address + 1;
		}
	}
}

static void write_rows(struct builder *b, struct symbols_writer *writer)
{
	g_array_sort(b->ranges, compare_u64);
	g_array_sort(b->lines, compare_u64);
	g_array_sort(b->calls, compare_u64);
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	struct sweep s = {.builder = b, .open = open};
	const struct symbols_row nothing = {.file = ""};
	struct symbols_row last = nothing;
	do {
		struct symbols_row row = nothing;
		row.address = s.next;
		s.next = UINT64_MAX;
		if (sweep_scope(&s, &row) != SOURCE_FOLD)
			sweep_line(&s, &row);
		sweep_call(&s, &row);
		if (row.scope != last.scope || row.file != last.file || row.line != last.line ||
		    row.callee != last.callee)
			symbols_writer_add(writer, &row);
		last = row;
	} while (last.address != UINT64_MAX);
}

int builder_write(struct builder *b, const struct symbols_head *head, int fd)
{
	struct symbols_head complete = *head;
	complete.checksums = symbols_checksum_set_list(b->checksums);
	if (b->lines->len > 0)
		complete.flags |= SYMBOLS_HAS_LINES;
	if (builder_has_source(b, SOURCE_DWARF) || builder_has_source(b, SOURCE_GO))
		complete.flags |= SYMBOLS_HAS_SYMTAB;

	auto_free(symbols_writer) writer = symbols_writer_new(fd);
	write_rows(b, writer);
	return symbols_writer_finish(writer, &complete);
}
