/* One step up a native x86-64 stack, from a frame to its caller. */
#pragma once

#include "bpf/shared/unwind_lookup.h"

/* Takes the registers from the struct sigcontext at `address`. */
UNWIND_INLINE enum unwind_result unwind_signal_frame(struct unwind_state *s,
						     struct unwind_memory *memory, __u64 address)
{
	/* For each of its first 16 words, from the lowest digit up, the register in it. */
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

/* For code that nothing describes, JIT output above all. The caller checks that the new pc is in
 * code, since the register may have held anything. */
UNWIND_INLINE enum unwind_result unwind_frame_pointer(struct unwind_state *s,
						      struct unwind_memory *memory)
{
	__u64 fp, caller_fp, ra;
	if (!unwind_register(s, UNWIND_FP, &fp) || fp < s->registers[UNWIND_SP] || fp % 8 ||
	    !unwind_read(memory, fp, &caller_fp) || !unwind_read(memory, fp + 8, &ra) || !ra)
		return STEP_NO_RULE;
	s->pc = ra - 1;
	s->registers[UNWIND_SP] = fp + 16;
	s->registers[UNWIND_FP] = caller_fp;
	s->known = 1 << UNWIND_SP | 1 << UNWIND_FP;
	return STEP_DONE;
}

UNWIND_INLINE enum unwind_result unwind_step(struct unwind_state *s, struct unwind_memory *memory,
					     const struct unwind_rule *rule)
{
	if (!rule || rule->kind == UNWIND_NONE)
		return unwind_frame_pointer(s, memory);
	if (rule->kind == UNWIND_ROOT ||
	    (rule->kind == UNWIND_CFA_CLONE && !s->registers[UNWIND_AX]))
		return STEP_ROOT;
	if (rule->kind == UNWIND_SIGNAL)
		return unwind_signal_frame(s, memory, s->registers[UNWIND_SP] + rule->cfa_offset);

	__u64 cfa;
	if (rule->kind == UNWIND_UNSUPPORTED || !unwind_register(s, rule->cfa_register, &cfa))
		return STEP_NO_RULE;
	cfa += rule->cfa_offset;
	if (rule->kind == UNWIND_CFA_PLT && (__s64)(s->pc & 15) >= rule->cfa_extra)
		cfa += 8;
	if (rule->kind == UNWIND_CFA_LOAD) {
		__u64 index = 0;
		if (rule->cfa_index && !unwind_register(s, rule->cfa_index, &index))
			return STEP_NO_RULE;
		if (!unwind_read(memory, cfa + 8 * index, &cfa))
			return STEP_UNREADABLE;
		cfa += rule->cfa_extra;
	}

	__u64 ra = 0, fp = 0, bx = 0;
	if (!unwind_restore(s, memory, cfa, 0, rule->ra_place, rule->ra_offset, &ra))
		return rule->ra_place == PLACE_AT_CFA ? STEP_UNREADABLE : STEP_NO_RULE;
	if (!ra)
		return STEP_ROOT; /* How hand-made stacks, such as a coroutine's, mark their end. */
	/* Assembly may keep its frame in any register that it knows its callee to leave alone. A
	 * callee with a frame may instead have saved r12 to r15, and we do not know where. */
	bool frameless = cfa == s->registers[UNWIND_SP] + 8;
	__u32 lost = 1 << UNWIND_FP | 1 << UNWIND_BX | (frameless ? 0 : UNWIND_R12_TO_R15);
	__u32 known = (s->known & ~lost) | 1 << UNWIND_SP;
	if (unwind_restore(s, memory, cfa, UNWIND_FP, rule->fp_place, rule->fp_offset, &fp))
		known |= 1 << UNWIND_FP;
	if (unwind_restore(s, memory, cfa, UNWIND_BX, rule->base_place, rule->base_offset, &bx))
		known |= 1 << UNWIND_BX;

	/* A call may be a function's last instruction, so the return address may lie outside it. */
	s->pc = ra - (rule->kind != UNWIND_CFA_INJECTED);
	s->registers[UNWIND_SP] = cfa;
	s->registers[UNWIND_FP] = fp;
	s->registers[UNWIND_BX] = bx;
	s->known = known;
	return STEP_DONE;
}
