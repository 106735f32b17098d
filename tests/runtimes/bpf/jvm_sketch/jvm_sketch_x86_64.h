/* The two kinds of HotSpot frame on x86-64. */
#pragma once

/* Leaves an interpreted frame, whose Method it returns in *ret_method. */
SHARED_INLINE enum unwind_result
jvm_step_interpreted(struct unwind_state *s, struct unwind_memory *stack, __u64 *ret_method)
{
	__u64 fp, caller_sp;
	if (!unwind_register(s, UNWIND_FP, &fp) || !unwind_read(stack, fp - 24, ret_method) ||
	    !unwind_read(stack, fp - 8, &caller_sp))
		return STEP_UNREADABLE;
	enum unwind_result result = unwind_frame_pointer(s, stack);
	s->registers[UNWIND_SP] = caller_sp;
	return result;
}

/* Leaves a compiled frame of that many words. rbp is an ordinary register there, but it is saved,
 * and an interpreted caller needs it. */
SHARED_INLINE enum unwind_result jvm_step_compiled(struct unwind_state *s,
						   struct unwind_memory *stack, __u32 n_words)
{
	__u64 sp = s->registers[UNWIND_SP] + 8ULL * n_words, return_address, fp;
	if (!unwind_read(stack, sp - 8, &return_address) || !unwind_read(stack, sp - 16, &fp))
		return STEP_UNREADABLE;
	s->pc = return_address - 1;
	s->registers[UNWIND_SP] = sp;
	s->registers[UNWIND_FP] = fp;
	s->known = 1 << UNWIND_SP | 1 << UNWIND_FP;
	return STEP_DONE;
}
