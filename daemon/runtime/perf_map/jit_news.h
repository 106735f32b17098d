/* What one reading of a process's perf map or jitdump brings from a worker thread to the event
 * loop. Readings can finish faster than the event loop takes them, so the memory of all that are on
 * their way is counted together. One thread at a time may use each. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

/* What a runtime said of one piece of code. */
struct jit_entry {
	uint64_t start, end;
	uint64_t time_ns; /* When it was put there; 0 if the runtime does not say. */
	char *name;       /* NULL: the code that was at moved_from, if any. */
	uint64_t moved_from;
};

struct jit_news {
	/* Set before the reading. */
	size_t max_bytes; /* Of all news together. */
	GArray *wanted;   /* Sorted uint64_t: addresses to search the whole file for. */

	bool anew;       /* The file was written anew, so what came from it earlier is void. */
	bool skipped;    /* More was new than there is room for, so `entries` is empty. */
	GArray *entries; /* struct jit_entry: what is new, in the runtime's order. */

	/* struct jit_entry: the code around each wanted address, with no name where there is none.
	 * It is shorter than `wanted` if the search was given up. */
	GArray *found;
	bool searched_end_only;
	uint64_t search_cpu_ns;

	size_t bytes;
};

struct jit_news *jit_news_new(size_t max_bytes);
void jit_news_free(struct jit_news *n);
DEFINE_AUTO_FREE(jit_news)

/* Counts an entry with a name of that length, unless there is no room for it. */
bool jit_news_take_room(struct jit_news *n, size_t name_length);
/* A jit_parse_fn: appends to `entries`, or skips them all if there is no room. */
void jit_news_add(void *news, const struct jit_entry *entry, size_t name_length);
void jit_news_skip(struct jit_news *n);
