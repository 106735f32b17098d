/* Slots for the store's tests. */
#pragma once

#include "store/pack/pack.h"

struct example {
	struct slot_tables *tables;
	GPtrArray *slots; /* struct slot * */
};

/* Every field of every kind of entry is drawn at random, from its whole range. */
struct example *example_random(uint32_t seed, size_t n_slots, int max_samples);
/* What tests/golden/slot-format-1.profile holds. It never changes. */
struct example *example_golden(void);
/* What tests/golden/slot-format-2.profile holds: that slot, and three with all that version 2
 * added. */
struct example *example_golden_2(void);
void example_free(struct example *e);
DEFINE_AUTO_FREE(example)

/* Labelled with the target "web" and the host "host-1". */
GBytes *example_encode(const struct example *e);
/* Decodes all of `bytes` and returns the first error. What does decode must equal the example. */
int example_compare(const struct example *e, GBytes *bytes);
