/* One unwind step on a native x86-64 stack, from a frame to its caller. BPF and the daemon both
 * compile this file. */
#pragma once

#include "bpf/shared/unwind_go.h"
#include "bpf/shared/unwind_lookup.h"

/* Takes the registers from the struct sigcontext at `address`. */
UNWIND_INLINE enum unwind_result unwind_signal_frame(struct unwind_state *s,
						     struct unwind_memory *memory, __u64 address)
{
	/* Each hex digit, from the lowest up, is the DWARF number of the register in the next word
	 * of the struct. */
	const __u64 order = 0x72013645fedcba98;
	__u64 value;
	for (int i = 0; i < N_UNWIND_REGISTERS; i++) {
		if (!unwind_read(memory, address + 8 * i, &value))
			return STEP_UNREADABLE;
		bounded_at(s->registers, order >> 4 * i) = value;
	}
	if (!unwind_read(memory, address + 8 * N_UNWIND_REGISTERS, &value))
		return STEP_UNREADABLE;
	s->pc = value;
	s->known = UNWIND_ALL_KNOWN;
	return STEP_DONE;
}

/* Returns where the return address is if rbp is a frame pointer, or 0 if it cannot be one. */
UNWIND_INLINE __u64 unwind_return_by_pointer(const struct unwind_state *s)
{
	__u64 fp;
	if (!unwind_register(s, UNWIND_FP, &fp) || fp < s->registers[UNWIND_SP] || fp % 8)
		return 0;
	return fp + 8;
}

/* Steps by the frame pointer, for code without unwind information, above all JIT code. The caller
 * must have checked that rbp is this frame's (bpf/stack/generated.h). */
UNWIND_INLINE enum unwind_result unwind_frame_pointer(struct unwind_state *s,
						      struct unwind_memory *memory)
{
	__u64 fp = s->registers[UNWIND_FP], caller_fp, ra;
	if (!unwind_return_by_pointer(s) || !unwind_read(memory, fp, &caller_fp) ||
	    !unwind_read(memory, fp + 8, &ra) || !ra)
		return STEP_NO_RULE;
	s->pc = ra - 1;
	s->registers[UNWIND_SP] = fp + 16;
	s->registers[UNWIND_FP] = caller_fp;
	s->known = 1 << UNWIND_SP | 1 << UNWIND_FP;
	return STEP_DONE;
}

/* A wrong rule often reads a zero, so that alone does not show a root. Rules are seldom wrong at a
 * call, and a function that has no caller must never return. */
UNWIND_INLINE bool unwind_zero_is_root(const struct unwind_state *s, const struct unwind_rule *rule)
{
	return rule->kind == UNWIND_CFA && rule->cfa_extra == UNWIND_NEVER_RETURNS &&
	       !(s->known & UNWIND_INTERRUPTED);
}

UNWIND_INLINE enum unwind_result unwind_find_cfa(const struct unwind_state *s,
						 struct unwind_memory *memory,
						 const struct unwind_rule *rule, __u64 *ret)
{
	if (rule->kind == UNWIND_GO_SYSTEM)
		return unwind_go_system_cfa(s, memory, rule, ret);
	if (rule->kind == UNWIND_GO_C_CALL)
		return unwind_go_c_call_cfa(s, memory, rule, ret);

	__u64 cfa;
	if (rule->kind == UNWIND_UNSUPPORTED || !unwind_register(s, rule->cfa_register, &cfa))
		return STEP_NO_RULE;
	cfa += rule->cfa_offset;
	if (rule->kind == UNWIND_CFA_PLT && (__s64)(s->pc & 15) >= rule->cfa_extra)
		cfa += 8;
	if (rule->kind == UNWIND_CFA_LOAD || rule->kind == UNWIND_CFA_SIZE_LOAD) {
		__u64 index = 0;
		if (rule->cfa_index && !unwind_register(s, rule->cfa_index, &index))
			return STEP_NO_RULE;
		if (!unwind_read(memory, cfa + 8 * index, &cfa))
			return STEP_UNREADABLE;
		cfa += rule->cfa_extra;
	}
	if (rule->kind == UNWIND_CFA_SIZE || rule->kind == UNWIND_CFA_SIZE_LOAD)
		cfa += s->registers[UNWIND_SP];
	*ret = cfa;
	return STEP_DONE;
}

/* Applies a rule to the state. The state becomes the caller's if the result is STEP_DONE. */
UNWIND_INLINE enum unwind_result unwind_step(struct unwind_state *s, struct unwind_memory *memory,
					     const struct unwind_rule *rule)
{
	if (!rule || rule->kind == UNWIND_NONE)
		return unwind_frame_pointer(s, memory);
	if (rule->kind == UNWIND_ROOT ||
	    (rule->kind == UNWIND_CFA_CLONE && !s->registers[UNWIND_AX]) ||
	    (rule->kind == UNWIND_CFA_BOTTOM && !(s->known & UNWIND_INTERRUPTED)))
		return STEP_ROOT;
	if (rule->kind == UNWIND_SIGNAL)
		return unwind_signal_frame(s, memory, s->registers[UNWIND_SP] + rule->cfa_offset);

	if (rule->kind == UNWIND_GO_GROWTH)
		return unwind_go_growth(s, memory, rule);

	__u64 cfa = 0;
	enum unwind_result found = unwind_find_cfa(s, memory, rule, &cfa);
	if (found != STEP_DONE)
		return found;

	__u64 ra = 0, fp = 0, bx = s->registers[UNWIND_BX];
	if (!unwind_restore(s, memory, cfa, 0, rule->ra_place, rule->ra_offset, &ra))
		return rule->ra_place == PLACE_AT_CFA ? STEP_UNREADABLE : STEP_NO_RULE;
	if (!ra)
		return unwind_zero_is_root(s, rule) ? STEP_ROOT : STEP_NO_RULE;
	/* Assembly code may keep its frame's address in any register that it knows its callee to
	 * leave alone, so registers stay known across a step. The exception is r12 to r15: a callee
	 * with a frame may have saved and reused them, and a rule does not say where it saved
	 * them. */
	bool frameless = cfa == s->registers[UNWIND_SP] + 8;
	__u64 lost = 1 << UNWIND_FP | 1 << UNWIND_BX | (frameless ? 0 : UNWIND_R12_TO_R15);
	__u64 known = (s->known & ~lost & ~UNWIND_INTERRUPTED) | 1 << UNWIND_SP;
	if (rule->kind == UNWIND_GO_SCHEDULER)
		known |= UNWIND_IN_SCHEDULER;
	if (unwind_restore(s, memory, cfa, UNWIND_FP, rule->fp_place, rule->fp_offset, &fp))
		known |= 1 << UNWIND_FP;
	if (unwind_restore(s, memory, cfa, UNWIND_BX, rule->base_place, rule->base_offset, &bx))
		known |= 1 << UNWIND_BX;

	/* A call may be a function's last instruction, so the return address may lie outside it. */
	bool was_interrupted = rule->kind == UNWIND_CFA_INJECTED;
	s->pc = ra - !was_interrupted;
	s->registers[UNWIND_SP] = cfa;
	s->registers[UNWIND_FP] = fp;
	s->registers[UNWIND_BX] = bx;
	s->known = known | was_interrupted * UNWIND_INTERRUPTED;
	return STEP_DONE;
}
