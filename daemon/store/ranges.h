/* Ranges and sets of slot numbers. A set is a GArray of struct slot_range, in ascending order, in
 * which no two ranges overlap or are adjacent. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Both ends are included. Numbers go up to INT64_MAX. */
struct slot_range {
	uint64_t first, last;
};

static inline uint64_t range_length(struct slot_range r)
{
	return r.last - r.first + 1;
}

static inline bool range_overlaps(struct slot_range a, struct slot_range b)
{
	return a.first <= b.last && b.first <= a.last;
}

static inline bool range_covers(struct slot_range outer, struct slot_range inner)
{
	return outer.first <= inner.first && inner.last <= outer.last;
}

/* Returns the intersection of two ranges, which must overlap. */
static inline struct slot_range range_common(struct slot_range a, struct slot_range b)
{
	return (struct slot_range){MAX(a.first, b.first), MIN(a.last, b.last)};
}

GArray *ranges_new(void);
/* Adds a range to the set. Ranges must be added in order of their first numbers. */
void ranges_add(GArray *set, struct slot_range range);
/* Finds the first part of `within` that is in the set, and returns whether there is one. `ret` may
 * be NULL. */
bool ranges_find(const GArray *set, struct slot_range within, struct slot_range *ret);
/* Returns the lowest number that is at least `number` and is not in the set. */
uint64_t ranges_skip(const GArray *set, uint64_t number);

/* Returns the index of the first element that does not end before `number`, or the array's length
 * if there is none. It works on any sorted array whose elements begin with a struct slot_range. */
guint ranges_search(const GArray *array, uint64_t number);
