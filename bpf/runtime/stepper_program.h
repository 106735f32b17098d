/* The BPF program for a runtime whose frames lie on the native stack. It is a second copy of the
 * native walk (bpf/stack/walk.h), which asks the runtime about every frame that has no quick rule.
 * Switching programs at each boundary between native and runtime frames would not work, because the
 * kernel allows only 33 tail calls in a row. */
#pragma once

#include "bpf/runtime/walker_program.h"
#include "bpf/shared/unwind_lookup.h"

/* Identifies the frame that a step has just unwound. If `code` is 0, the frame is stored by its
 * address. */
struct stepped_frame {
	__u64 code;
	__u32 place;
};

/* The runtime defines this. It returns STEP_DECLINED if state->pc is not in its code. Otherwise it
 * fills in *frame, and does what unwind_step() does. It reads the stack with unwind_read(). */
SHARED_INLINE enum unwind_result stepper_step(const struct runtime_entry *process, __u64 salt,
					      struct unwind_state *state,
					      struct unwind_memory *stack,
					      struct stepped_frame *frame);

#define WALK_ASKS_RUNTIME
#include "bpf/stack/walk.h"

__noinline int walk_ask_runtime(struct scratch *s)
{
	if (!s)
		return STEP_NO_RULE;
	__u64 pc = s->copy.state.pc;
	/* The daemon would mistake such an address for a code id. */
	if (pc & RUNTIME_ID_BIT)
		return STEP_NO_RULE;
	struct stepped_frame frame = {};
	enum unwind_result result = stepper_step(&s->runtime, walker_salt(s), &s->copy.state,
						 (struct unwind_memory *)s, &frame);
	if (result == STEP_DECLINED)
		return result;
	walk_add_frame(s, frame.code ? frame.place : pc);
	if (frame.code)
		walk_add_frame(s, frame.code);
	return result;
}

SHARED_INLINE void walker_run(struct scratch *s)
{
	s->record.is_stepped = true;
	walk_user_stack(s);
}
