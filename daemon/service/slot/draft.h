/* One target's slot while samples are added to it. It may outlive its end by a little, when a
 * sample waits for an unwind table. */
#pragma once

#include "service/loop/alarm.h"
#include "service/slot/kernel_names.h"
#include "track/user_stack.h"

#define DRAFT_STEPS 2048

/* Shared by all drafts. Past it, those with more than their share keep only the leaf of each
 * stack, and further past it they count samples as lost. */
struct draft_budget {
	size_t used_bytes, max_bytes;
	uint32_t n_drafts;
	/* Steps from a node to a child that were taken lately, in any draft. */
	struct draft_step {
		uint64_t code, place;
		uint32_t draft, parent, child;
	} steps[DRAFT_STEPS];
};

/* The stack of a thread that may be waiting still. */
struct open_stack {
	uint64_t off_ns;
	uint32_t thread, node;
	enum stack_end end;
	const char *reason;
};

struct draft {
	const char *target;
	unsigned target_id;
	uint32_t id;               /* Among all drafts. */
	uint64_t serial;           /* Among the target's. */
	uint64_t start_ns, end_ns; /* The end is UINT64_MAX until it is known. */
	struct slot *slot;
	struct slot_tables *tables;
	char **wanted_threads;    /* Ids and globs, or NULL for all. */
	char launcher[COMM_SIZE]; /* The name of threads that are no part of the target, or "". */

	/* 0 unless it takes waits. A little before its start if the slot before took them too. */
	uint64_t waits_from_ns;
	GArray *open_stacks; /* struct open_stack */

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

enum portion_kind {
	PORTION_CPU,
	PORTION_BLOCKED,
	PORTION_RUNNABLE,
};

/* What one draft gets of a stack. */
struct portion {
	struct draft *draft;
	uint32_t thread;
	enum portion_kind what;
	uint64_t time_ns, weight_ns;
	uint64_t open_since_ns; /* If not 0, the draft gets an open_stack and no sample. */
};

struct wait_label {
	const char *reason; /* For the time that was spent blocked. It lives for ever. */
	const char *waker_name;
	uint32_t waker_tid; /* Or 0, or WAKER_UNKNOWN. */
};

struct draft_sample {
	struct wait_label wait;
	const struct user_stack *user;
	const uint64_t *kernel_frames; /* Leaf first. */
	uint32_t n_kernel_frames;
	struct kernel_names *kernel_names;
};

void draft_add(const struct portion *portion, const struct draft_sample *sample);
/* For a stack that the draft has already. */
void draft_add_wait(const struct portion *portion, uint32_t node, enum stack_end end,
		    const struct wait_label *label);
