/* Runs a runtime's step on copied stacks, and logs what it does (runtime/step_log.h). Any thread
 * may call these functions, after host_bpf_begin(). */
#pragma once

#include "runtime/common/host_memory.h"
#include "runtime/common/host_scratch.h"
#include "runtime/runtime.h"
#include "runtime/step_log.h"

struct copy_stepper {
	const struct runtime_file *file;
	uint64_t salt;
	/* The caller sets its `runtime` and its mappings, in which `table` is 1 for those of `file`
	 * and otherwise 0. */
	struct scratch scratch;
};

/* Returns the salt for a process's ids. What is read from a running process may be torn, so the ids
 * differ from BPF's, whose descriptions they must not displace. */
uint64_t copy_stepper_salt(uint64_t epoch, const struct process *process);

/* Makes a log of the `earlier` one and of the run of steps that starts from `state`. If `earlier`
 * is NULL, it adds a run for each place in the stack at which the native walk may enter the
 * runtime's code later. */
void copy_stepper_run(struct copy_stepper *c, struct copied_stack stack, uint64_t thread_id,
		      const struct unwind_state *state, const struct step_log *earlier,
		      struct step_log *ret);

/* Whether the process's stack still has what the copy has, from the copy's stack pointer up. */
bool copy_stepper_is_current(struct copied_stack stack, host_read_fn *read, void *context);

void step_log_clear(struct step_log *log);
size_t step_log_bytes(const struct step_log *log);
