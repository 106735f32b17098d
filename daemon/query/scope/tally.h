/* Adds up a slot's values by their labels, without decoding its samples. */
#pragma once

#include "store/slot/slot.h"

/* What one set of labels, which is one instance of a service, has in a slot. */
struct tally {
	const char *labels; /* Borrowed from the values. */
	uint64_t n_samples, n_truncated, runnable_ns, blocked_ns;
	uint64_t
		cpu_ns; /* The kernel's count if it was stored, or else samples times the period. */
	bool has_cpu;   /* The kernel's count was stored. */
};

/* Returns a struct tally for each set of labels that has values or events. A slot that has samples
 * but no labels, as those of earlier versions do, gets one tally with the labels "". */
GArray *tallies_of(const struct slot_summary *summary, const struct slot_values *values);
/* Returns how much of a narrowed summary's CPU time the kernel has not counted. */
uint64_t tallies_estimated_ns(const struct slot_summary *summary, const struct slot_values *values);
/* Returns NULL if the labels have no tally. */
const struct tally *tallies_find(const GArray *tallies, const char *labels);

void tally_add_sample(struct tally *t, const struct slot_tables *tables,
		      const struct slot_sample *sample);

static inline bool tally_has_samples(const struct tally *t)
{
	return t->n_samples || t->runnable_ns || t->blocked_ns;
}
