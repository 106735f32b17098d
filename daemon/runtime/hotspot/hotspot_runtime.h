/* What the files of HotSpot's runtime share. */
#pragma once

#include "runtime/hotspot/jvm/jvm_layout.h"
#include "runtime/hotspot/thread_names.h"
#include "runtime/runtime.h"

/* What is kept for a JVM, in runtime_process.own. */
struct hotspot_state {
	uint64_t anchor; /* Where its library was when this was read. */
	bool is_ready;
	unsigned n_faults;     /* How many inspections in a row have found something wrong. */
	uint64_t thread_count; /* For jvm_layout_is_early(). */
	struct hotspot_process process;
	struct jvm_thread_layout threads;
	struct thread_names names;
	uint64_t touched_ns; /* When its archive of classes was last made readable. */
};

extern const struct runtime hotspot_runtime;
extern const struct runtime_inspector hotspot_inspector;

enum futex_use hotspot_judge_futex(const struct user_stack *stack);

/* Returns the state of a JVM that is ready to be walked, or NULL. */
static inline struct hotspot_state *hotspot_ready_state(const struct runtime_process *process)
{
	struct hotspot_state *state = process->own;
	return state && state->is_ready && state->anchor == process->anchor ? state : NULL;
}
