/* Rules are collected as spans of virtual addresses. Each distinct rule is stored once, and a span
 * holds its index. The spans of the current source wait in `pending`, in any order. A commit sorts
 * them, clips them to the gaps between the committed spans, and merges them in, so the committed
 * spans are always sorted and disjoint and can be searched by bisection.
 *
 * The finished table is keyed by file offset, and its rows have no end: each holds until the next.
 * rows_encode() therefore converts addresses to offsets, and puts a RULE_NONE row in each gap. */
#include "elf/unwind/rows.h"

#include <stdlib.h>

#include "base/compare.h"
#include "base/intern.h"
#include "store/unwind_file.h"

/* The indexes of the rules that every table starts with. */
enum {
	RULE_NONE,
	RULE_UNSUPPORTED
};

struct span {
	uint64_t start;
	uint32_t size, rule;
};

struct rows {
	const struct segments *segments;
	struct intern rules;
	GArray *spans;   /* The committed spans, sorted and disjoint. */
	GArray *pending; /* The spans of the current source, not yet committed. */
	GArray *functions;
};

static uint64_t span_end(const struct span *span)
{
	return span->start + span->size;
}

struct rows *rows_new(const struct segments *segments)
{
	struct rows *rows = g_new(struct rows, 1);
	*rows = (struct rows){
		.segments = segments,
		.rules = INTERN_INIT(struct unwind_rule),
		.spans = g_array_new(false, false, sizeof(struct span)),
		.pending = g_array_new(false, false, sizeof(struct span)),
		.functions = g_array_new(false, false, sizeof(struct unwind_function)),
	};
	intern_add(&rows->rules, &RULE_OF_KIND(UNWIND_NONE));
	intern_add(&rows->rules, &RULE_OF_KIND(UNWIND_UNSUPPORTED));
	return rows;
}

void rows_free(struct rows *rows)
{
	if (!rows)
		return;
	intern_clear(&rows->rules);
	g_array_unref(rows->spans);
	g_array_unref(rows->pending);
	g_array_unref(rows->functions);
	g_free(rows);
}

bool rows_is_code(const struct rows *rows, uint64_t start, uint64_t end)
{
	const struct segment *segment = segments_find(rows->segments, start);
	return segment && segment->executable && start < end &&
	       end - segment->address <= segment->size &&
	       end - segment->address + segment->offset <= UINT32_MAX;
}

void rows_add(struct rows *rows, uint64_t start, uint64_t end, struct unwind_rule rule)
{
	if (!rows_is_code(rows, start, end))
		return;
	struct span span = {start, end - start, intern_add(&rows->rules, &rule)};
	if (span.rule >= UNWIND_MAX_RULES)
		span.rule = RULE_UNSUPPORTED;
	if (rows->pending->len) {
		struct span *last =
			&g_array_index(rows->pending, struct span, rows->pending->len - 1);
		if (last->rule == span.rule && span_end(last) == start &&
		    rows_is_code(rows, last->start, end)) {
			last->size += span.size;
			return;
		}
	}
	g_array_append_val(rows->pending, span);
}

void rows_add_function(struct rows *rows, uint64_t start, uint64_t end)
{
	struct unwind_function function = {start, end};
	if (rows_is_code(rows, start, end))
		g_array_append_val(rows->functions, function);
}

/* Sorts only if necessary. Most sources add their spans in order, and sorting doubles the memory
 * use. */
static void sort_spans(GArray *spans)
{
	const struct span *all = (const struct span *)spans->data;
	for (size_t i = 1; i < spans->len; i++)
		if (all[i].start < all[i - 1].start) {
			g_array_sort(spans, compare_u64);
			return;
		}
}

/* Returns the index of the first committed span that ends after `address`. */
static size_t first_span_after(const struct rows *rows, uint64_t address)
{
	size_t low = 0, high = rows->spans->len;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (span_end(&g_array_index(rows->spans, struct span, middle)) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct unwind_rule *rows_find(const struct rows *rows, uint64_t address)
{
	size_t i = first_span_after(rows, address);
	if (i == rows->spans->len)
		return NULL;
	const struct span *span = &g_array_index(rows->spans, struct span, i);
	const struct unwind_rule *rules = rows->rules.items;
	return span->start <= address ? &rules[span->rule] : NULL;
}

bool rows_next_gap(const struct rows *rows, uint64_t *start, uint64_t limit, uint64_t *ret_end)
{
	const struct span *spans = (const struct span *)rows->spans->data;
	size_t i = first_span_after(rows, *start), n = rows->spans->len;
	for (; i < n && spans[i].start <= *start && *start < limit; i++)
		*start = span_end(&spans[i]);
	*ret_end = i < n ? MIN(spans[i].start, limit) : limit;
	return *start < limit;
}

/* Merges `added` into `spans` from the back, so that millions of spans need no second copy. */
static void merge_spans(GArray *spans, const GArray *added)
{
	size_t n_old = spans->len, n_new = added->len;
	g_array_set_size(spans, n_old + n_new);
	struct span *all = (struct span *)spans->data;
	while (n_new) {
		const struct span *next = &g_array_index(added, struct span, n_new - 1);
		size_t to = n_old + n_new - 1;
		if (n_old && all[n_old - 1].start > next->start) {
			all[to] = all[--n_old];
		} else {
			all[to] = *next;
			n_new--;
		}
	}
}

void rows_commit(struct rows *rows)
{
	g_autoptr(GArray) added = g_array_new(false, false, sizeof(struct span));
	sort_spans(rows->pending);
	uint64_t at = 0, end;
	for (size_t i = 0; i < rows->pending->len; i++) {
		const struct span *span = &g_array_index(rows->pending, struct span, i);
		for (at = MAX(at, span->start); rows_next_gap(rows, &at, span_end(span), &end);
		     at = end) {
			struct span piece = {at, end - at, span->rule};
			g_array_append_val(added, piece);
		}
	}
	g_array_unref(rows->pending);
	rows->pending = g_array_new(false, false, sizeof(struct span));
	merge_spans(rows->spans, added);
}

/* Appends a row, replacing the last row if that has the same offset. A row that would repeat the
 * rule before it is left out. */
static void append_row(GArray *out, uint32_t offset, uint32_t rule)
{
	const struct unwind_file_row *all = (const struct unwind_file_row *)out->data;
	if (out->len && all[out->len - 1].offset == offset)
		g_array_set_size(out, out->len - 1);
	struct unwind_file_row row = {offset, rule};
	if (rule != (out->len ? all[out->len - 1].rule : RULE_NONE))
		g_array_append_val(out, row);
}

static int compare_offsets(const void *a, const void *b)
{
	const struct segment *x = a, *y = b;
	return (x->offset > y->offset) - (x->offset < y->offset);
}

GBytes *rows_encode(const struct rows *rows)
{
	/* Tools that rewrite objects leave segments in another order in the file than in memory. */
	struct segments by_offset = *rows->segments;
	qsort(by_offset.list, by_offset.n_segments, sizeof(struct segment), compare_offsets);

	g_autoptr(GArray) out = g_array_new(false, false, sizeof(struct unwind_file_row));
	uint64_t done = 0;
	for (size_t s = 0; s < by_offset.n_segments; s++) {
		const struct segment *segment = &by_offset.list[s];
		for (size_t i = first_span_after(rows, segment->address); i < rows->spans->len;
		     i++) {
			const struct span *span = &g_array_index(rows->spans, struct span, i);
			if (span->start - segment->address >= segment->size)
				break;
			uint64_t offset = span->start - segment->address + segment->offset;
			if (offset < done)
				continue; /* The same bytes are mapped twice. */
			done = offset + span->size;
			append_row(out, offset, span->rule);
			append_row(out, done, RULE_NONE);
		}
	}
	return unwind_file_encode((const struct unwind_file_row *)out->data, out->len,
				  rows->rules.items, MIN(rows->rules.n_items, UNWIND_MAX_RULES));
}

void functions_sort(GArray *functions)
{
	g_array_sort(functions, compare_u64);
	struct unwind_function *all = (struct unwind_function *)functions->data;
	size_t n = 0;
	for (size_t i = 0; i < functions->len; i++)
		if (n == 0 || all[i].start >= all[n - 1].end)
			all[n++] = all[i];
	g_array_set_size(functions, n);
}

GArray *rows_functions(struct rows *rows)
{
	functions_sort(rows->functions);
	return g_array_ref(rows->functions);
}
