/* Steps through V8's interpreted frames. */
#pragma once

#include "bpf/runtime/v8/v8_code.h"

SHARED_INLINE enum unwind_result stepper_step(struct scratch *s)
{
	const struct v8_process *p = walker_description(s, struct v8_process);
	struct unwind_state *state = stepper_state(s);
	__u64 fp = state->registers[UNWIND_FP], function, bytecodes, offset;
	const struct mapping_entry *m = stepper_find_mapping(s, state->pc);
	if (state->known & UNWIND_INTERRUPTED || !m ||
	    state->pc - m->start + m->offset - p->builtins_offset >= p->builtins_size ||
	    !stepper_read_stack(s, fp - 16, &function) ||
	    !stepper_read_stack(s, fp - 32, &bytecodes) ||
	    !stepper_read_stack(s, fp - 40, &offset) ||
	    v8_instance_type(bytecodes) != p->code.type_bytecodes)
		return STEP_DECLINED;
	v8_add_interpreted(s, v8_field(function, p->frames.function_shared), bytecodes,
			   (__s32)(offset >> 32) + 1 - p->code.bytecodes_first);
	return unwind_frame_pointer(state, (struct unwind_memory *)s);
}
