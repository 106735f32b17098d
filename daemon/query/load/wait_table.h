/* The loader's part in waits: takes the reason and the waker off a stored stack, where they are its
 * leaf, and adds the samples up in the profile's `waits`. */
#pragma once

#include "query/model/profile.h"
#include "query/read/merged.h"

struct wait_table {
	struct profile *profile;
	struct intern keys; /* For each of the profile's waits. */
};

struct wait_label {
	const char *reason, *waker_name;
	uint32_t waker_tid;
	uint32_t state; /* enum thread_state */
};

void wait_table_init(struct wait_table *t, struct profile *p);
void wait_table_clear(struct wait_table *t);

/* The label of the empty stack, and then that of a stack that ends in each of the tables' frames.
 * The caller g_free()s them. */
struct wait_label *wait_table_read_labels(struct wait_table *t, const struct slot_tables *tables);

/* Counts a sample of the newest slot, and returns its wait. */
uint32_t wait_table_add(struct wait_table *t, const struct wait_label *label,
			const struct sample *sample);
/* The same for samples that were added up, of which it is not known when they were taken. */
uint32_t wait_table_add_merged(struct wait_table *t, const struct wait_label *label,
			       const struct sample *sample, const struct merged_samples *merged);
