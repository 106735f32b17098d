#include "base/epoch_cache.h"

#include "base/clock.h"

/* After this time, any BPF program that read the old epoch has long finished. */
#define IN_FLIGHT_NS (500 * NSEC_PER_MSEC)

G_STATIC_ASSERT(sizeof(gpointer) == sizeof(uint64_t));
#define KEY(id) GSIZE_TO_POINTER(id)

static void begin_epoch(struct epoch_cache *c)
{
	c->current = g_hash_table_new_full(NULL, NULL, NULL, c->free_entry);
	c->bytes = 0;
	memset(c->bytes_by_owner, 0, sizeof(c->bytes_by_owner));
}

void epoch_cache_init(struct epoch_cache *c)
{
	/* The first epoch is random, so that a profiled program cannot choose stacks whose ids
	 * collide. */
	*c->epoch = (uint64_t)g_random_int() << 32;
	begin_epoch(c);
}

void epoch_cache_clear(struct epoch_cache *c)
{
	g_clear_pointer(&c->current, g_hash_table_unref);
	g_clear_pointer(&c->retired, g_hash_table_unref);
}

void *epoch_cache_find(const struct epoch_cache *c, uint64_t id)
{
	void *entry = g_hash_table_lookup(c->current, KEY(id));
	return entry || !c->retired ? entry : g_hash_table_lookup(c->retired, KEY(id));
}

bool epoch_cache_is_current(const struct epoch_cache *c, uint64_t id)
{
	return g_hash_table_contains(c->current, KEY(id));
}

bool epoch_cache_is_full(const struct epoch_cache *c)
{
	return c->bytes >= c->max_bytes;
}

bool epoch_cache_has_room(const struct epoch_cache *c, unsigned owner)
{
	return !epoch_cache_is_full(c) && c->bytes_by_owner[owner] < 3 * (c->max_bytes - c->bytes);
}

void epoch_cache_put(struct epoch_cache *c, uint64_t id, unsigned owner, void *entry, size_t bytes)
{
	if (!g_hash_table_insert(c->current, KEY(id), entry))
		return;
	c->bytes += bytes;
	c->bytes_by_owner[owner] += bytes;
}

void epoch_cache_tidy(struct epoch_cache *c, uint64_t drained_ns)
{
	if (c->retired && drained_ns > c->begun_ns + IN_FLIGHT_NS)
		g_clear_pointer(&c->retired, g_hash_table_unref);
	bool is_stale = c->bytes > c->stale_bytes && drained_ns > c->begun_ns + c->stale_ns;
	if (c->retired || (!is_stale && c->bytes < c->renew_bytes))
		return;
	++*c->epoch;
	/* Read the clock rather than use drained_ns: the daemon may have been held up since then,
	 * while BPF went on using the old epoch. */
	c->begun_ns = clock_ns(CLOCK_MONOTONIC);
	c->retired = c->current;
	begin_epoch(c);
}
