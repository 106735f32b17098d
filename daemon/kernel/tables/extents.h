/* A first-fit allocator for ranges of an array that BPF reads. Its bookkeeping is kept outside the
 * array. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct extent {
	uint32_t start, length;
};

struct extents {
	GArray *free; /* struct extent, sorted, no two touching. */
};

void extents_init(struct extents *e, uint32_t length);
void extents_clear(struct extents *e);

/* Allocates from the first free range that is long enough. Returns false if there is none. */
bool extents_take(struct extents *e, uint32_t length, struct extent *ret);
void extents_give(struct extents *e, struct extent range);
/* The length of the longest free range. */
uint32_t extents_longest(const struct extents *e);
