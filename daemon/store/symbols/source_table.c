#include "store/symbols/source_table.h"

#include "base/cursor.h"

static const struct source_name *names_of(const struct source_table *t)
{
	return (const struct source_name *)(t->spans + t->n_spans);
}

static const char *strings_of(const struct source_table *t)
{
	return (const char *)(names_of(t) + t->n_names);
}

bool source_table_is_valid(GBytes *bytes)
{
	struct cursor c = cursor_of_bytes(bytes);
	const struct source_table *t = cursor_bytes(&c, sizeof(*t));
	if (!t)
		return false;
	cursor_bytes(&c, t->n_spans * sizeof(struct source_span) +
				 t->n_names * sizeof(struct source_name));
	size_t size = cursor_left(&c);
	if (!size || strings_of(t)[size - 1])
		return false;
	for (uint32_t i = 0; i < t->n_spans; i++)
		if (t->spans[i].file >= size)
			return false;
	for (uint32_t i = 0; i < t->n_names; i++)
		if (names_of(t)[i].name >= size)
			return false;
	return true;
}

/* Returns the last element that is not after `position`, or NULL. Each begins with its position. */
static const void *find_last(const void *elements, uint32_t n, size_t size, uint32_t position)
{
	uint32_t low = 0;
	for (uint32_t high = n; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (*(const uint32_t *)((const char *)elements + middle * size) <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (const char *)elements + (low - 1) * size : NULL;
}

uint32_t source_table_find_line(const struct source_table *t, uint32_t line_start,
				uint32_t position, const char **ret_file)
{
	const struct source_span *span = find_last(t->spans, t->n_spans, sizeof(*span), position);
	if (!span || span->position < line_start || !span->line)
		return 0;
	*ret_file = strings_of(t) + span->file;
	return span->line;
}

const char *source_table_find_name(const struct source_table *t, uint32_t position)
{
	const struct source_name *name =
		find_last(names_of(t), t->n_names, sizeof(*name), position);
	return name && name->position == position ? strings_of(t) + name->name : NULL;
}
