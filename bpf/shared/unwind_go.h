/* The unwind steps that lead from a thread's own stack back to a goroutine's, in Go's runtime.
 *
 * The runtime has a struct g for each goroutine and a struct m for each thread. The thread's own
 * stack has a g too, called g0. On it the runtime grows goroutines' stacks (morestack), does work
 * that must not be preempted (systemstack), and calls C (asmcgocall). Frame pointers do not lead
 * back reliably. morestack clears them, before Go 1.21 these functions have no frame, and a
 * goroutine's stack may have moved since it was left. So these steps read what the runtime reads
 * when it goes back. The offsets in the rules come from the program's own instructions. */
#pragma once

#include "bpf/shared/unwind_lookup.h"

UNWIND_INLINE bool unwind_go_field(struct unwind_memory *memory, __u64 address, __u64 index,
				   __u64 *ret)
{
	return unwind_read(memory, address + 8 * index, ret);
}

/* g0 is recognized by its saved stack pointer, which is the one that the frame switched to. */
UNWIND_INLINE bool unwind_go_is_g0(const struct unwind_state *s, struct unwind_memory *memory,
				   const struct unwind_rule *rule, __u64 g)
{
	__u64 sp = 0;
	return unwind_go_field(memory, g, rule->go.saved_sp, &sp) && sp == s->registers[UNWIND_SP];
}

/* Finds the goroutine that the thread works for, or 0 if it has none. The state must be that of the
 * frame which switched stacks.
 *
 * No Go frame restores UNWIND_GOROUTINE or UNWIND_BASE, so they have the values of an inner frame.
 * The first holds g0, unless C code has reused it. If that was the vDSO, the second holds the
 * thread's m, which begins with g0. */
UNWIND_INLINE enum unwind_result unwind_go_goroutine(const struct unwind_state *s,
						     struct unwind_memory *memory,
						     const struct unwind_rule *rule, __u64 *ret)
{
	__u64 g0 = s->registers[UNWIND_GOROUTINE], thread = 0;
	if (!unwind_go_is_g0(s, memory, rule, g0) &&
	    !(unwind_read(memory, s->registers[UNWIND_BASE], &g0) &&
	      unwind_go_is_g0(s, memory, rule, g0)))
		return STEP_NO_RULE;
	return unwind_go_field(memory, g0, rule->go.thread, &thread) &&
			       unwind_go_field(memory, thread, rule->go.goroutine, ret)
		       ? STEP_DONE
		       : STEP_UNREADABLE;
}

/* Steps from morestack to the function that outgrew its stack, or that was asked to yield.
 *
 * After a goroutine has yielded, the thread goes on into the scheduler and takes up another, still
 * above the same frame of morestack. That frame is then the root.
 *
 * While a stack is moved, the saved stack pointer always leads to a whole one: it changes after the
 * bytes are copied, and before the old stack is freed. The saved frame pointer changes at another
 * moment, and is not used. */
UNWIND_INLINE enum unwind_result unwind_go_growth(struct unwind_state *s,
						  struct unwind_memory *memory,
						  const struct unwind_rule *rule)
{
	if (s->known & UNWIND_IN_SCHEDULER)
		return STEP_ROOT;
	__u64 g = 0, sp = 0, pc = 0;
	enum unwind_result result = unwind_go_goroutine(s, memory, rule, &g);
	if (result != STEP_DONE)
		return result;
	if (!g)
		return STEP_ROOT;
	if (!unwind_go_field(memory, g, rule->go.saved_sp, &sp) ||
	    !unwind_go_field(memory, g, rule->go.saved_pc, &pc))
		return STEP_UNREADABLE;
	s->pc = pc - 1;
	s->registers[UNWIND_SP] = sp;
	s->known = 1 << UNWIND_SP;
	return STEP_DONE;
}

/* Finds the CFA of systemstack. Without the goroutine, the frame pointer serves if the function has
 * a frame of its own. */
UNWIND_INLINE enum unwind_result unwind_go_system_cfa(const struct unwind_state *s,
						      struct unwind_memory *memory,
						      const struct unwind_rule *rule, __u64 *ret)
{
	__u64 g = 0, sp = 0;
	enum unwind_result result = unwind_go_goroutine(s, memory, rule, &g);
	if (result == STEP_DONE) {
		if (!unwind_go_field(memory, g, rule->go.saved_sp, &sp))
			return STEP_UNREADABLE;
	} else if (rule->fp_place != PLACE_AT_CFA || !unwind_register(s, UNWIND_FP, &sp)) {
		return result;
	}
	*ret = sp + rule->cfa_extra;
	return STEP_DONE;
}

/* Finds the CFA of asmcgocall. It keeps a depth instead of an address, since a call from C back
 * into Go may move the goroutine's stack. */
UNWIND_INLINE enum unwind_result unwind_go_c_call_cfa(const struct unwind_state *s,
						      struct unwind_memory *memory,
						      const struct unwind_rule *rule, __u64 *ret)
{
	__u64 sp = s->registers[UNWIND_SP], g = 0, depth = 0, top = 0;
	if (!unwind_go_field(memory, sp, rule->c_call.goroutine, &g) ||
	    !unwind_go_field(memory, sp, rule->c_call.depth, &depth) ||
	    !unwind_go_field(memory, g, rule->c_call.stack_top, &top))
		return STEP_UNREADABLE;
	*ret = top - depth + rule->cfa_extra;
	return STEP_DONE;
}
