/* The unwind step of arch_step.h, run in the daemon on a copy of a stack. */
#pragma once

#include "bpf/shared/records.h"
#include "track/space.h"

/* Steps out of the frame at state->pc, which is in `m`: JIT code, or an object with its table
 * loaded. `size` includes the pages that follow the copy. Returns false, and why, if the stack ends
 * here. */
bool copied_stack_step(const struct stack_copy *copy, size_t size, const struct mapping *m,
		       struct unwind_state *state, enum stack_end *ret_end);

/* Whether the code at the address is a thread's outermost. */
bool mapping_is_root(const struct mapping *m, uint64_t address);
