/* Adds up off-CPU samples in the profile's `waits`, for the loader. A pack stores the reason for a
 * wait and its waker as the leaf frame of the stack. The profile keeps them apart from the stack,
 * and has one entry for each combination of thread, stack, reason and waker. */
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

/* Returns an array of labels. Entry 0 is for the empty stack, and entry i + 1 for a stack whose
 * leaf is frame i of the tables. The caller g_free()s it. */
struct wait_label *wait_table_read_labels(struct wait_table *t, const struct slot_tables *tables);

/* Counts a sample of the slot that was loaded last, which in a sum stands for `n_samples`. Returns
 * the index of its wait. */
uint32_t wait_table_add(struct wait_table *t, const struct wait_label *label,
			const struct sample *sample, uint64_t n_samples);
/* Like wait_table_add(), for a fleet's sum of samples, whose slots are not known. */
uint32_t wait_table_add_merged(struct wait_table *t, const struct wait_label *label,
			       const struct sample *sample, const struct merged_samples *merged);
