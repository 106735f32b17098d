/* The backlog holds samples that cannot be resolved until something slow arrives, such as the
 * unwind table of a new binary. Recording them at once would cut the first stacks of every new
 * program, and waiting in place would block the event loop.
 *
 * The samples of one process stay in order: once one waits, the later ones queue behind it. Other
 * processes are not delayed. A waiting sample keeps its process and mappings alive, and holds its
 * drafts, so its slots are not written without it.
 *
 * No sample is dropped. One that has waited for BACKLOG_MAX_WAIT_NS is recorded with as much of its
 * stack as is known, marked as cut. When the backlog is out of memory, the same is done to the
 * oldest samples of the process that uses the most. */
#pragma once

#include "base/clock.h"
#include "runtime/common/code_catalog.h"
#include "service/slot/draft.h"
#include "track/user_stack.h"

/* The copied stack of a waiting sample, and what a runtime's step has made of it. A worker thread
 * may hold it for longer than the sample waits (step_batches.h). */
struct kept_copy {
	struct copied_stack stack;
	struct step_log log;
	struct unwind_state from; /* Where the next run of steps starts, if one `is_due`. */
	bool is_due, is_in_batch;
	unsigned n_rounds;
	uint64_t data[];
};

struct kept_copy *kept_copy_ref(struct kept_copy *k);
/* Accepts NULL. */
void kept_copy_unref(struct kept_copy *k);

struct sample {
	struct process *process; /* NULL if there is no user stack to resolve. */
	struct space *space;     /* The process's mappings at the sample's time. */
	pid_t tid;
	struct raw_stack user;
	struct runtime_sample beside;
	const uint64_t *kernel_frames;
	uint32_t n_kernel_frames;
	const struct portion *portions;
	uint32_t n_portions;
	struct wait_info wait;
	/* If set, it is called when the sample has been recorded. */
	void (*on_recorded)(void *context, struct process *process);
	void *context;
	struct kept_copy *kept; /* The backlog sets this in a sample that has a copy. */
};

/* Records the sample and returns true, or returns false to make it wait. If `must` is set, it has
 * to record the sample. */
typedef bool backlog_fn(void *context, const struct sample *sample, bool must);

#define BACKLOG_MAX_WAIT_NS (15 * NSEC_PER_SEC)

struct backlog;

struct backlog *backlog_new(sd_event *event, size_t max_bytes, backlog_fn *record, void *context);
/* Records the samples that are still waiting, and frees the backlog. */
void backlog_free(struct backlog *b);

/* Records the sample now if that is possible, and otherwise keeps a copy that holds its drafts. */
void backlog_submit(struct backlog *b, const struct sample *sample);
/* Whether any sample of the process is waiting. */
bool backlog_holds(const struct backlog *b, const struct process *process);
bool backlog_is_empty(const struct backlog *b);
/* Calls `visit` on each process's samples, oldest first. If it returns false, the rest of that
 * process's samples are skipped. */
void backlog_visit(struct backlog *b,
		   bool (*visit)(void *context, const struct sample *sample, bool is_first),
		   void *context);
/* Counts the memory that the logs of steps have taken since the last call. */
void backlog_recount(struct backlog *b);
/* Tries again to record the waiting samples. Call it when something that they lacked has
 * arrived. */
void backlog_retry(struct backlog *b);
/* Records all samples from before `before_ns`, even if their stacks are incomplete. */
void backlog_flush(struct backlog *b, uint64_t before_ns);
