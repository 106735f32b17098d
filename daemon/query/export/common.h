/* What several exports need to know of a profile. */
#pragma once

#include "query/model/profile.h"

/* "web, slots 10-20 on web-1". The caller g_free()s it. */
char *export_title(const struct profile *p);

/* When a sample was taken, from the profile's start. */
uint64_t export_sample_time_ns(const struct profile *p, const struct sample *s);

enum sample_order {
	IN_ORDER_OF_TIME,
	THREAD_BY_THREAD, /* And each thread's by time. */
};

/* The indexes of all the profile's samples. They are stored slot by slot, which is not the order of
 * time across hosts or once a clock has been set back. The caller g_free()s the array. */
uint32_t *export_order_samples(const struct profile *p, enum sample_order order);

/* Numbers some of a profile's entries from 0, in order of first use. Without it an export would
 * name functions that its range or its filters leave out. */
struct numbering {
	uint32_t *numbers; /* For each entry: its number plus one, or 0. */
	uint32_t *entries; /* For each number. */
	uint32_t n_used;
};

struct numbering *numbering_new(size_t n_entries);
void numbering_free(struct numbering *n);
DEFINE_AUTO_FREE(numbering)
uint32_t numbering_of(struct numbering *n, uint32_t entry);
