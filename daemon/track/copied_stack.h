/* Unwinds in the daemon, on a copy of a stack that BPF has sent. It runs the same unwind step as
 * BPF does, from arch_step.h. */
#pragma once

#include "bpf/shared/records.h"
#include "track/space.h"

/* Unwinds one frame, the one at state->pc. That address is in `m`, which must be JIT code or an
 * object whose table is loaded. `size` includes the pages that follow `copy`. If the stack ends
 * here, this returns false and sets *ret_end to the reason. */
bool copied_stack_step(const struct stack_copy *copy, size_t size, const struct mapping *m,
		       struct unwind_state *state, enum stack_end *ret_end);

/* Returns whether the unwind table marks the code at the address as a thread's outermost frame. */
bool mapping_is_root(const struct mapping *m, uint64_t address);
