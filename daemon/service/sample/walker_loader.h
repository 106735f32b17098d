/* Loads the walkers of the runtimes that have been found in sampled processes.
 *
 * A load takes some tens of milliseconds, so it runs on a worker thread. Nothing waits for it: BPF
 * is told of a process at once, and leaves its frames unread until the walker is there. A load that
 * fails is tried again ever more rarely, since the error seldom says whether the cause will pass.
 */
#pragma once

#include "runtime/common/runtime_set.h"
#include "service/loop/lane.h"

struct walker_loader {
	struct walker_load {
		struct lane_job job;
		struct runtime_set *set;
		unsigned number;
		bool is_running;
		int result;
		uint64_t retry_ns, retry_gap_ns;
	} loads[MAX_RUNTIMES];
};

/* Starts the loads that are wanted and due. The loader starts as zeros, and must outlive the lane.
 */
void walker_loader_run(struct walker_loader *l, struct runtime_set *set, struct lane *lane);
