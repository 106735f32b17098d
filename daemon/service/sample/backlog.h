/* Samples that wait for something slow, such as a new binary's unwind table. Those of one process
 * stay in order. None is dropped: one that has waited too long is recorded as well as it can be,
 * with a stack that says it was cut. When there is no more room, so are the oldest of the process
 * whose samples take the most. */
#pragma once

#include "base/clock.h"
#include "runtime/common/code_catalog.h"
#include "service/slot/draft.h"

struct sample {
	struct process *process; /* NULL if there is no user stack to resolve. */
	struct space *space;     /* The process's, at the sample's time. */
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
};

/* Records the sample and returns true; or, unless it `must`, returns false to have it wait. */
typedef bool backlog_fn(void *context, const struct sample *sample, bool must);

#define BACKLOG_MAX_WAIT_NS (15 * NSEC_PER_SEC)

struct backlog;

struct backlog *backlog_new(sd_event *event, size_t max_bytes, backlog_fn *record, void *context);
/* Records what is left. */
void backlog_free(struct backlog *b);

/* Records the sample now if that is possible, and otherwise keeps a copy that holds its drafts. */
void backlog_submit(struct backlog *b, const struct sample *sample);
/* Whether any sample of the process is waiting. */
bool backlog_holds(const struct backlog *b, const struct process *process);
bool backlog_is_empty(const struct backlog *b);
/* Shows the samples of each process in order, for as long as `visit` returns true. */
void backlog_visit(struct backlog *b,
		   bool (*visit)(void *context, const struct sample *sample, bool is_first),
		   void *context);
/* To be called when something that was lacking has come. */
void backlog_retry(struct backlog *b);
/* Gives up waiting, for the samples before that time. */
void backlog_flush(struct backlog *b, uint64_t before_ns);
