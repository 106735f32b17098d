/* Helpers that several exports share: a title, the order of samples, and the numbering of
 * entries. */
#pragma once

#include "query/model/profile.h"

/* Returns a title such as "web, slots 10-20 on web-1". The caller g_free()s it. */
char *export_title(const struct profile *p);

/* Returns the time of a sample, counted from the start of the profile. */
uint64_t export_sample_time_ns(const struct profile *p, const struct sample *s);

enum sample_order {
	IN_ORDER_OF_TIME,
	THREAD_BY_THREAD, /* Grouped by thread, and in order of time within each thread. */
};

/* Returns the indexes of all the profile's samples, sorted. The profile stores them slot by slot,
 * which is not the order of time if there are several hosts or a clock was set back. The caller
 * g_free()s the array. */
uint32_t *export_order_samples(const struct profile *p, enum sample_order order);

/* Assigns consecutive numbers from 0 to the entries of a profile's table that an export uses, in
 * order of first use. Writing the whole table instead would include functions that the range or the
 * filters leave out. */
struct numbering {
	uint32_t *numbers; /* For each entry: its number plus one, or 0 if it is unused. */
	uint32_t *entries; /* For each number: the index of its entry. */
	uint32_t n_used;
};

struct numbering *numbering_new(size_t n_entries);
void numbering_free(struct numbering *n);
DEFINE_AUTO_FREE(numbering)
/* Returns the entry's number, and assigns the next free number on first use. */
uint32_t numbering_of(struct numbering *n, uint32_t entry);
