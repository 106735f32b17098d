#include "runtime/perf_map/jit_news.h"

/* The array may be twice as long as it needs to be, and malloc adds to each name. */
#define ENTRY_BYTES (2 * sizeof(struct jit_entry) + 24)
/* Each reading may take this much, however much the others have taken. */
#define LEAST_BYTES (16 << 10)

/* The memory of all news together. It is global because a reading that hangs may outlive any struct
 * that could own it. */
static size_t all_bytes;

static void clear_entry(gpointer entry)
{
	g_free(((struct jit_entry *)entry)->name);
}

static GArray *entries_new(void)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct jit_entry));
	g_array_set_clear_func(entries, clear_entry);
	return entries;
}

struct jit_news *jit_news_new(size_t max_bytes)
{
	struct jit_news *n = g_new(struct jit_news, 1);
	*n = (struct jit_news){
		.max_bytes = max_bytes,
		.wanted = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		.entries = entries_new(),
		.found = entries_new(),
	};
	return n;
}

static void give_room_back(struct jit_news *n)
{
	__atomic_fetch_sub(&all_bytes, n->bytes, __ATOMIC_RELAXED);
	n->bytes = 0;
}

void jit_news_free(struct jit_news *n)
{
	if (!n)
		return;
	g_array_unref(n->wanted);
	g_array_unref(n->entries);
	g_array_unref(n->found);
	give_room_back(n);
	g_free(n);
}

bool jit_news_take_room(struct jit_news *n, size_t name_length)
{
	size_t bytes = ENTRY_BYTES + name_length;
	if (n->bytes + bytes > LEAST_BYTES &&
	    __atomic_load_n(&all_bytes, __ATOMIC_RELAXED) + bytes > n->max_bytes)
		return false;
	__atomic_fetch_add(&all_bytes, bytes, __ATOMIC_RELAXED);
	n->bytes += bytes;
	return true;
}

void jit_news_skip(struct jit_news *n)
{
	n->skipped = true;
	g_array_unref(n->entries);
	n->entries = entries_new();
	give_room_back(n);
}

void jit_news_add(void *news, const struct jit_entry *entry, size_t name_length)
{
	struct jit_news *n = news;
	if (n->skipped)
		return;
	if (!jit_news_take_room(n, name_length)) {
		jit_news_skip(n);
		return;
	}
	struct jit_entry copy = *entry;
	copy.name = g_strndup(entry->name, name_length);
	g_array_append_val(n->entries, copy);
}
