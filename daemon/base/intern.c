#include "base/intern.h"

#include <assert.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>

static uint32_t hash_item(const uint8_t *item, size_t size)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < size; i += 8) {
		uint64_t word;
		memcpy(&word, item + i, 8);
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return (uint32_t)((hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static uint8_t *item_at(const struct intern *t, uint32_t index)
{
	return (uint8_t *)t->items + (size_t)index * t->item_size;
}

/* Records are only a few words long, so one memcmp() call of variable size would cost more than the
 * comparison itself. */
static bool are_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
	for (size_t i = 0; i < size; i += 8)
		if (memcmp(a + i, b + i, 8) != 0)
			return false;
	return true;
}

/* Returns the bucket that holds the item, or the empty bucket where it belongs. */
static inline uint32_t *find_bucket(const struct intern *t, const void *item)
{
	for (uint32_t i = hash_item(item, t->item_size);; i++) {
		uint32_t *bucket = &t->buckets[i & (t->n_buckets - 1)];
		if (!*bucket || are_equal(item_at(t, *bucket - 1), item, t->item_size))
			return bucket;
	}
}

void intern_reserve(struct intern *t, uint32_t n_items)
{
	if (n_items <= t->n_buckets / 2)
		return;
	assert(t->item_size && t->item_size % 8 == 0 && n_items <= UINT32_C(1) << 30);
	for (t->n_buckets = 64; t->n_buckets / 2 < n_items;)
		t->n_buckets *= 2;
	t->items = g_realloc_n(t->items, t->n_buckets / 2, t->item_size);
	g_free(t->buckets);
	t->buckets = g_new0(uint32_t, t->n_buckets);
	for (uint32_t i = 0; i < t->n_items; i++)
		*find_bucket(t, item_at(t, i)) = i + 1;
}

uint32_t intern_add(struct intern *t, const void *item)
{
	if (t->n_items == t->n_buckets / 2)
		intern_reserve(t, t->n_items + 1);
	uint32_t *bucket = find_bucket(t, item);
	if (!*bucket) {
		memcpy(item_at(t, t->n_items), item, t->item_size);
		*bucket = ++t->n_items;
	}
	return *bucket - 1;
}

void intern_clear(struct intern *t)
{
	g_free(t->items);
	g_free(t->buckets);
	*t = (struct intern){.item_size = t->item_size};
}

size_t intern_bytes(const struct intern *t)
{
	return (size_t)t->n_buckets * (sizeof(*t->buckets) + t->item_size / 2);
}
