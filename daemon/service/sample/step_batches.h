/* Has a runtime's step run on the copied stacks that wait in the backlog.
 *
 * All such stacks of one process go to a worker thread together, as soon as the runtime is known.
 * They do not wait for their turn in the backlog, since by then the process may have ended. A
 * process has one batch at a time: the worker remembers which code it has described, and that holds
 * only once the descriptions are in the catalog. */
#pragma once

#include "runtime/common/runtime_set.h"
#include "service/loop/lane.h"
#include "service/sample/backlog.h"

struct step_batches {
	struct runtime_set *runtimes;
	struct backlog *backlog;
	struct lane *lane;
	done_fn *on_news; /* Is called when a batch has finished. */
	void *context;
	GQueue finished;
	GQueue running; /* The processes that have a batch. */
};

/* Asks for a run of steps from those registers, for a sample whose walk has arrived there and found
 * none in its log. Returns whether the sample should wait. */
bool step_batches_want(const struct step_batches *b, const struct sample *sample,
		       const struct unwind_state *state);
/* Starts a batch for each process that has stacks to step. */
void step_batches_start(struct step_batches *b);
/* Gives the finished batches' logs to their samples, and their descriptions to the catalog. The
 * side band must be up to date. */
void step_batches_apply(struct step_batches *b);
