#include "runtime/perf_map/jit_search.h"

#include <string.h>

/* The latest entry that covered a wanted address, with its range trimmed by later entries. */
struct candidate {
	uint64_t start, end;
	char *name; /* A GRefString, or NULL. */
	uint64_t time_ns;
	uint8_t list;
	bool is_listed;
};

struct jit_search {
	struct jit_news *news;
	const uint64_t *wanted;
	size_t n_wanted;
	size_t last; /* The last result of first_from(). Most entries lie next to the one before. */
	struct candidate candidates[];
};

struct jit_search *jit_search_new(struct jit_news *news)
{
	size_t n = news->wanted->len;
	struct jit_search *s = g_malloc(sizeof(*s) + n * sizeof(struct candidate));
	*s = (struct jit_search){news, (const uint64_t *)news->wanted->data, n};
	for (size_t i = 0; i < n; i++)
		s->candidates[i] = (struct candidate){.end = UINT64_MAX};
	return s;
}

static void drop_name(struct candidate *c)
{
	g_clear_pointer(&c->name, g_ref_string_release);
}

void jit_search_free(struct jit_search *s)
{
	for (size_t i = 0; s && i < s->n_wanted; i++)
		drop_name(&s->candidates[i]);
	g_free(s);
}

/* Returns the index of the first wanted address that is not below `address`. */
static size_t first_from(struct jit_search *s, uint64_t address)
{
	if ((s->last == 0 || s->wanted[s->last - 1] < address) &&
	    (s->last == s->n_wanted || s->wanted[s->last] >= address))
		return s->last;
	size_t low = 0, high = s->n_wanted;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (s->wanted[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return s->last = low;
}

/* Clears the range that code has moved away from. The code has no name at its new address either,
 * because the search did not keep the entry for its old one. */
static void forget_moved(struct jit_search *s, const struct jit_entry *move)
{
	uint64_t size = MIN(move->end - move->start, UINT64_MAX - move->moved_from);
	struct jit_entry hole = {.start = move->moved_from, .end = move->moved_from + size};
	if (size)
		jit_search_take(s, &hole, 0);
}

/* Only the nearest candidate on each side of the entry is trimmed here. jit_search_finish()
 * propagates the limits to the others. */
void jit_search_take(void *search, const struct jit_entry *entry, size_t name_length)
{
	struct jit_search *s = search;
	if (!entry->name && entry->moved_from)
		forget_moved(s, entry);
	size_t i = first_from(s, entry->start);
	if (i > 0)
		s->candidates[i - 1].end = MIN(s->candidates[i - 1].end, entry->start);
	char *name = NULL;
	for (; i < s->n_wanted && s->wanted[i] < entry->end; i++) {
		if (entry->name && !name)
			name = g_ref_string_new_len(entry->name, (gssize)name_length);
		struct candidate *c = &s->candidates[i];
		bool agrees = !entry->must_agree || !c->is_listed || c->list != entry->list ||
			      g_strcmp0(c->name, name) == 0;
		drop_name(c);
		*c = (struct candidate){entry->start,   entry->end,  NULL,
					entry->time_ns, entry->list, true};
		c->name = name && agrees ? g_ref_string_acquire(name) : NULL;
	}
	g_clear_pointer(&name, g_ref_string_release);
	if (i < s->n_wanted)
		s->candidates[i].start = MAX(s->candidates[i].start, entry->end);
}

void jit_search_finish(struct jit_search *s)
{
	struct candidate *all = s->candidates;
	for (size_t i = 1; i < s->n_wanted; i++)
		all[i].start = MAX(all[i].start, all[i - 1].start);
	for (size_t i = s->n_wanted - 1; i > 0; i--)
		all[i - 1].end = MIN(all[i - 1].end, all[i].end);
	for (struct candidate *c = all; c < all + s->n_wanted; c++) {
		if (!jit_news_take_room(s->news, c->name ? strlen(c->name) : 0))
			return;
		struct jit_entry entry = {c->start, c->end, c->time_ns, g_strdup(c->name),
					  .list = c->list};
		g_array_append_val(s->news->found, entry);
		drop_name(c);
	}
}
