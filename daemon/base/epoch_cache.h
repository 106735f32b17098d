/* Keeps what BPF has sent once, by the ids under which it refers to it from then on.
 *
 * BPF remembers which ids it has sent, so no entry can be dropped singly. Instead, every id is a
 * hash that includes a number, the epoch. When the cache has grown enough it changes that number,
 * and BPF then sends whatever it still uses again. The entries of the epoch before are kept until
 * no sample on its way can refer to them. So at most two epochs are in memory. */
#pragma once

#include <glib.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#define EPOCH_CACHE_N_OWNERS 256

struct epoch_cache {
	/* The owner sets these before epoch_cache_init(). */
	__u64 *epoch; /* Where BPF reads it. */
	GDestroyNotify free_entry;
	size_t renew_bytes; /* An epoch ends when it holds more than this. */
	size_t max_bytes;   /* What one may hold while it waits for the last one to go. */
	/* It also ends at this age if it holds more than this, or the entries of processes that are
	 * long gone would fill the cache in time. */
	uint64_t stale_ns;
	size_t stale_bytes;

	GHashTable *current, *retired;
	uint64_t begun_ns;
	size_t bytes, bytes_by_owner[EPOCH_CACHE_N_OWNERS];
};

void epoch_cache_init(struct epoch_cache *c);
void epoch_cache_clear(struct epoch_cache *c);

/* The entry of this epoch or of the last, or NULL. */
void *epoch_cache_find(const struct epoch_cache *c, uint64_t id);
bool epoch_cache_is_current(const struct epoch_cache *c, uint64_t id);
/* Whether the owner may add more. One owner, such as a process, can take three quarters of the room
 * that the others leave. */
bool epoch_cache_has_room(const struct epoch_cache *c, unsigned owner);
bool epoch_cache_is_full(const struct epoch_cache *c);
/* Takes over the entry, whether there is room or not, in place of any with that id. */
void epoch_cache_put(struct epoch_cache *c, uint64_t id, unsigned owner, void *entry, size_t bytes);

/* To be called when all that BPF sent before drained_ns has been added. May end the epoch. */
void epoch_cache_tidy(struct epoch_cache *c, uint64_t drained_ns);
