/* One target's slot while samples are added to it. It may outlive its end by a little, when a
 * sample waits for an unwind table. */
#pragma once

#include "service/alarm.h"
#include "service/kernel_names.h"
#include "track/user_stack.h"

/* Shared by all drafts. Past it, those with more than their share keep only the leaf of each
 * stack, and further past it they count samples as lost. */
struct draft_budget {
	size_t used_bytes, max_bytes;
};

struct draft {
	const char *target;
	unsigned target_id;
	uint64_t serial;
	uint64_t start_ns, end_ns; /* The end is UINT64_MAX until it is known. */
	struct slot *slot;
	struct slot_tables *tables;
	char **wanted_threads; /* Ids and globs, or NULL for all. */

	unsigned n_holds;
	done_fn *on_release; /* Called when the last hold goes. */
	void *context;

	struct draft_budget *budget;
	size_t bytes;
	struct intern tids, thread_keys;
	GArray *threads; /* For each of the keys. */
};

/* The caller has the first hold, and fills in the fields above `budget`. */
struct draft *draft_new(struct draft_budget *budget);
void draft_free(struct draft *d);

static inline void draft_hold(struct draft *d)
{
	d->n_holds++;
}

static inline void draft_release(struct draft *d)
{
	if (--d->n_holds == 0)
		d->on_release(d->context);
}

/* Returns whether the draft wants the sample, and if so its thread. If not, it has been counted. */
bool draft_admit(struct draft *d, const struct sample_record *record, uint32_t *ret_thread);

struct draft_sample {
	uint64_t time_ns;
	const struct user_stack *user;
	const uint64_t *kernel_frames; /* Leaf first. */
	uint32_t n_kernel_frames;
	struct kernel_names *kernel_names;
};

void draft_add(struct draft *d, uint32_t thread, const struct draft_sample *sample);
