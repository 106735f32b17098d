/* One step up a native x86-64 stack. The same code runs in BPF and, on copied stacks, in the
 * daemon, so both give the same answer. Whoever includes this defines struct unwind_memory and the
 * two functions declared below. Nothing here trusts the table: every access goes through them. */
#pragma once

#include <stdbool.h>

#include "bpf/shared/bounds.h"
#include "bpf/shared/unwind_state.h"
#include "bpf/shared/unwind_table.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

struct unwind_memory;

/* Reads a word of the sampled process's stack. */
UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret);
/* A cell of `cells`, or NULL beyond their end. */
UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index);

enum unwind_result {
	STEP_DONE, /* The state is now the caller's. */
	STEP_ROOT,
	STEP_NO_RULE,
	STEP_UNREADABLE,
};

UNWIND_INLINE __u32 unwind_word(const void *cells, __u32 first_cell, __u32 index)
{
	const union unwind_cell *cell = unwind_cell(cells, first_cell + index / 4);
	return cell ? bounded_at(cell->words, index) : 0;
}

/* The rule for a file offset in the table that starts at cell `table`; NULL stands for
 * UNWIND_NONE. */
UNWIND_INLINE const struct unwind_rule *unwind_find_rule(const void *cells, __u32 table,
							 __u64 offset)
{
	const union unwind_cell *cell = unwind_cell(cells, table);
	if (!cell)
		return 0;
	struct unwind_header header = cell->header;
	__u64 page = (offset >> UNWIND_PAGE_BITS) - header.first_page;
	if (page >= header.n_pages)
		return 0;

	/* Finds the first row beyond the offset. The one before it applies, whatever its page. */
	__u32 in_page = offset & ((1 << UNWIND_PAGE_BITS) - 1), rows = table + header.rows_cell;
	__u32 low = unwind_word(cells, table + 1, page);
	__u32 high = unwind_word(cells, table + 1, page + 1);
	for (int i = 0; i <= UNWIND_PAGE_BITS && low < high; i++) {
		__u32 middle = (low + high) / 2;
		if (unwind_word(cells, rows, middle) >> 16 <= in_page)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0)
		return 0;
	__u32 rule = unwind_word(cells, rows, low - 1) & 0xffff;
	cell = unwind_cell(cells, table + header.rules_cell + rule);
	return cell ? &cell->rule : 0;
}

UNWIND_INLINE bool unwind_register(const struct unwind_state *s, __u32 number, __u64 *ret)
{
	*ret = bounded_at(s->registers, number);
	return s->known >> number % N_UNWIND_REGISTERS & 1;
}

/* The caller's value of register `number`. */
UNWIND_INLINE bool unwind_restore(const struct unwind_state *s, struct unwind_memory *memory,
				  __u64 cfa, __u32 number, __u32 place, __s64 offset, __u64 *ret)
{
	__u64 base = cfa;
	switch (place) {
	case PLACE_SAME:
		return unwind_register(s, number, ret);
	case PLACE_REGISTER:
		return unwind_register(s, offset, ret);
	case PLACE_AT_FP:
		if (!unwind_register(s, UNWIND_FP, &base))
			return false;
		break;
	case PLACE_AT_SP:
		base = s->registers[UNWIND_SP];
		break;
	case PLACE_AT_CFA:
		/* Compilers leave the rule in force after an epilogue has popped the register. A
		 * place below the stack pointer may also be in the red zone, so it is still read.
		 */
		break;
	default:
		return false;
	}
	return unwind_read(memory, base + offset, ret);
}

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
	if (unwind_restore(s, memory, cfa, UNWIND_BX, rule->bx_place, rule->bx_offset, &bx))
		known |= 1 << UNWIND_BX;

	/* A call may be a function's last instruction, so the return address may lie outside it. */
	s->pc = ra - (rule->kind != UNWIND_CFA_INJECTED);
	s->registers[UNWIND_SP] = cfa;
	s->registers[UNWIND_FP] = fp;
	s->registers[UNWIND_BX] = bx;
	s->known = known;
	return STEP_DONE;
}
