/* Sets of slot numbers, each a GArray of ranges that ascend and do not touch. */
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

/* The two overlap. */
static inline struct slot_range range_common(struct slot_range a, struct slot_range b)
{
	return (struct slot_range){MAX(a.first, b.first), MIN(a.last, b.last)};
}

GArray *ranges_new(void);
/* Ranges are added in order of their first numbers. */
void ranges_add(GArray *set, struct slot_range range);
/* Finds the first stretch of `within` that is in the set. `ret` may be NULL. */
bool ranges_find(const GArray *set, struct slot_range within, struct slot_range *ret);
/* The lowest number, from that one on, that is not in the set. */
uint64_t ranges_skip(const GArray *set, uint64_t number);

/* In any ascending array whose elements begin with a range: the index of the first that does not
 * end before the number, or else the array's length. */
guint ranges_search(const GArray *array, uint64_t number);
