/* A draft is one target's slot while samples are still being added to it.
 *
 * A draft can outlive the end of its slot, because a sample from that time may still be waiting,
 * for example for an unwind table. Whatever may yet add to the draft takes a hold on it, and the
 * slot is complete when the last hold is released. */
#pragma once

#include "service/discovery/directory.h"
#include "service/loop/alarm.h"
#include "service/slot/draft_labels.h"
#include "service/slot/kernel_names.h"
#include "track/user_stack.h"

#define DRAFT_STEPS 2048

/* The memory budget of all drafts together. Once half of it is used, drafts that have more than
 * their share keep only the leaf of each stack. Once all of it is used, they count new samples as
 * lost. */
struct draft_budget {
	size_t used_bytes, max_bytes;
	uint32_t n_drafts;
	/* A cache of recent steps from a node to its child, in any draft. See draft_path.c. */
	struct draft_step {
		uint64_t code, place;
		uint32_t draft, parent, child;
	} steps[DRAFT_STEPS];
};

/* The stack of a thread whose wait may not have ended yet. See open_waits.h. */
struct open_stack {
	uint64_t off_ns;
	uint32_t thread, node;
	enum stack_end end;
	const char *reason;
};

struct draft {
	const char *target;
	unsigned target_id;
	uint32_t id;               /* Unique among all drafts. */
	uint64_t serial;           /* Counts the target's drafts, from 1. */
	uint64_t start_ns, end_ns; /* The end is UINT64_MAX until it is known. */
	struct slot *slot;
	struct slot_tables *tables;
	struct directory *directory; /* If this is NULL, threads get no labels. */
	struct draft_labels labels;
	uint64_t n_events_dropped;
	char **wanted_threads; /* Ids and globs, or NULL for all. */
	/* The name that the target's launcher has until it calls exec, or "". Threads with this
	 * name are not recorded. */
	char launcher[COMM_SIZE];

	/* The time from which the draft records waits, or 0 if it records none. It is one period
	 * before start_ns if the previous slot recorded waits too. */
	uint64_t waits_from_ns;
	GArray *open_stacks; /* struct open_stack */

	unsigned n_holds;
	done_fn *on_release; /* Called when the last hold is released. */
	void *context;

	struct draft_budget *budget;
	size_t bytes;
	struct intern tids, thread_keys;
	GArray *threads; /* A struct thread for each of thread_keys. */
};

/* The caller has the first hold, and fills in the target, the times, the options and on_release. */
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

/* Returns whether the draft wants the sample, and if so sets *ret_thread to the thread's index. A
 * sample that is refused for lack of memory is counted as lost, and a CPU sample of an unwanted
 * thread as filtered. */
bool draft_admit(struct draft *d, const struct sample_record *record, uint32_t *ret_thread);
/* Like draft_admit(), for a thread of the draft before, whose wait goes on. */
bool draft_admit_again(struct draft *d, const struct draft *before, uint32_t *thread);

enum portion_kind {
	PORTION_CPU,
	PORTION_BLOCKED,
	PORTION_RUNNABLE,
};

/* The part of a sample that goes to one draft. A sample has several portions if several targets
 * want it, or if it is a wait that spans slots or was partly blocked and partly runnable. */
struct portion {
	struct draft *draft;
	uint32_t thread;
	enum portion_kind what;
	uint64_t time_ns, weight_ns;
	/* If not 0, the start of a wait that has not ended. The draft then gets an open_stack
	 * instead of a sample. */
	uint64_t open_since_ns;
};

/* Returns the name that the kernel had for the portion's thread. */
const char *draft_kernel_name(const struct portion *portion);
/* Is called for each portion before it is added. `name` is the whole name that the thread's runtime
 * has for it, or NULL. Returns whether the draft wants the portion: a sample is admitted on trial
 * if the thread's whole name may yet match the target's filter. */
bool draft_name_thread(const struct portion *portion, const char *name);

struct wait_label {
	const char *reason; /* Why the thread was blocked. A static string. */
	const char *waker_name;
	uint32_t waker_tid; /* 0 if no thread woke it, or WAKER_UNKNOWN. */
};

struct draft_sample {
	struct wait_label wait;
	const struct user_stack *user;
	const uint64_t *kernel_frames; /* Leaf first. */
	uint32_t n_kernel_frames;
	struct kernel_names *kernel_names;
};

void draft_add(const struct portion *portion, const struct draft_sample *sample);
/* Adds a wait whose stack is already in the draft's tables, with `node` as its leaf. */
void draft_add_wait(const struct portion *portion, uint32_t node, enum stack_end end,
		    const struct wait_label *label);
