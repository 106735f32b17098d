/* A cache for data that BPF sends once, such as a stack, and afterwards refers to only by id.
 *
 * BPF remembers which ids it has sent, so a single entry cannot be evicted: BPF would go on using
 * an id that the daemon can no longer resolve. Instead, every id is a hash that includes a number,
 * the epoch. When the cache has grown enough it changes the epoch, which changes every id, and BPF
 * sends again whatever is still in use.
 *
 * The entries of the previous epoch are "retired": they are kept until no sample in flight can
 * refer to them. No further epoch begins until then, so at most two are in memory. */
#pragma once

#include <glib.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#define EPOCH_CACHE_N_OWNERS 256

struct epoch_cache {
	/* The caller sets the fields from here to stale_bytes before epoch_cache_init(). */
	__u64 *epoch; /* Points to where BPF reads the epoch. */
	GDestroyNotify free_entry;
	size_t renew_bytes; /* An epoch ends once it holds this many bytes. */
	/* The limit for an epoch that cannot end yet, because the retired one is still kept. */
	size_t max_bytes;
	/* An epoch also ends when it is older than stale_ns and holds more than stale_bytes.
	 * Otherwise the entries of processes that are long gone would eventually fill the cache. */
	uint64_t stale_ns;
	size_t stale_bytes;

	GHashTable *current, *retired;
	uint64_t begun_ns;
	size_t bytes, bytes_by_owner[EPOCH_CACHE_N_OWNERS];
};

void epoch_cache_init(struct epoch_cache *c);
void epoch_cache_clear(struct epoch_cache *c);

/* Returns the entry with that id in the current or the retired epoch, or NULL. */
void *epoch_cache_find(const struct epoch_cache *c, uint64_t id);
bool epoch_cache_is_current(const struct epoch_cache *c, uint64_t id);
/* Returns whether `owner` may add another entry. An owner, such as a process, is a number below
 * EPOCH_CACHE_N_OWNERS. Each can take three quarters of the room that the others leave. */
bool epoch_cache_has_room(const struct epoch_cache *c, unsigned owner);
bool epoch_cache_is_full(const struct epoch_cache *c);
/* Adds the entry to the current epoch, even if there is no room, and takes ownership of it. It
 * replaces any entry with the same id. */
void epoch_cache_put(struct epoch_cache *c, uint64_t id, unsigned owner, void *entry, size_t bytes);

/* Frees the retired epoch and ends the current one, each if it is due. Call this when everything
 * that BPF sent before drained_ns has been added. */
void epoch_cache_tidy(struct epoch_cache *c, uint64_t drained_ns);
