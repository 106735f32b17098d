#include "kernel/tables/extents.h"

static struct extent *at(const struct extents *e, guint index)
{
	return &g_array_index(e->free, struct extent, index);
}

void extents_init(struct extents *e, uint32_t length)
{
	e->free = g_array_new(FALSE, FALSE, sizeof(struct extent));
	extents_give(e, (struct extent){0, length});
}

void extents_clear(struct extents *e)
{
	g_clear_pointer(&e->free, g_array_unref);
}

bool extents_take(struct extents *e, uint32_t length, struct extent *ret)
{
	for (guint i = 0; i < e->free->len; i++) {
		struct extent *range = at(e, i);
		if (range->length < length)
			continue;
		*ret = (struct extent){range->start, length};
		range->start += length;
		range->length -= length;
		if (!range->length)
			g_array_remove_index(e->free, i);
		return true;
	}
	return false;
}

static void merge_with_next(struct extents *e, guint i)
{
	if (i + 1 < e->free->len && at(e, i)->start + at(e, i)->length == at(e, i + 1)->start) {
		at(e, i)->length += at(e, i + 1)->length;
		g_array_remove_index(e->free, i + 1);
	}
}

void extents_give(struct extents *e, struct extent range)
{
	if (!range.length)
		return;
	guint i = 0;
	while (i < e->free->len && at(e, i)->start < range.start)
		i++;
	g_array_insert_val(e->free, i, range);
	merge_with_next(e, i);
	if (i > 0)
		merge_with_next(e, i - 1);
}

uint32_t extents_longest(const struct extents *e)
{
	uint32_t longest = 0;
	for (guint i = 0; i < e->free->len; i++)
		longest = MAX(longest, at(e, i)->length);
	return longest;
}
