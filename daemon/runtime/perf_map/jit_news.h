/* The result ("news") of one reading of a process's perf map or jitdump, which a worker thread
 * passes to the event loop. Readings can finish faster than the event loop takes them, so all
 * results in transit share one memory limit. Only one thread at a time may use each result. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

/* What a runtime said of one piece of code. */
struct jit_entry {
	uint64_t start, end;
	uint64_t time_ns; /* When the code was put there; 0 if the runtime does not say. */
	char *name;       /* If NULL, this is the code that was at moved_from, if any. */
	uint64_t moved_from;
	int32_t pid; /* The process that says so, in its own namespace; 0 if that is not known. */

	/* These are for a search of several lists (jit_heritage.h). */
	uint8_t list;
	/* It may not be the code's last entry that counts, so it names an address only if no
	 * earlier entry of the list has another name for it. */
	bool must_agree;
};

struct jit_news {
	/* Set before the reading. */
	size_t max_bytes; /* The limit for all news together. */
	GArray *wanted;   /* Sorted uint64_t: addresses to search the whole file for. */
	bool has_no_code; /* The map is empty, so no new entry can make its names stale. */

	bool was_rewritten; /* The file was rewritten, so its earlier entries are invalid. */
	bool skipped;       /* The new entries did not fit in memory, so `entries` is empty. */
	GArray *entries;    /* struct jit_entry: what is new, in the runtime's order. */

	/* struct jit_entry: the code at each wanted address, with no name if there is none. This is
	 * shorter than `wanted` if the search was abandoned or its results did not fit. */
	GArray *found;
	bool searched_end_only;
	uint64_t search_cpu_ns; /* For an inherited map, that of the whole reading. */

	size_t bytes;
};

struct jit_news *jit_news_new(size_t max_bytes);
void jit_news_free(struct jit_news *n);
DEFINE_AUTO_FREE(jit_news)

/* Reserves memory for an entry with a name of that length. Returns false if there is no room. */
bool jit_news_take_room(struct jit_news *n, size_t name_length);
/* A jit_parse_fn that appends to `entries`. If there is no room, it discards them all and sets
 * `skipped`. */
void jit_news_add(void *news, const struct jit_entry *entry, size_t name_length);
void jit_news_skip(struct jit_news *n);
