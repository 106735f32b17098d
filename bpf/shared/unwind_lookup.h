/* Finds the rule for an address in an unwind table, and follows the rule's references to registers
 * and memory. Each processor's arch_step.h builds its unwind step on this.
 *
 * The same code runs in BPF and, on copied stacks, in the daemon, so both give the same answer. The
 * including file defines struct unwind_memory, unwind_read() and unwind_cell(). The table is not
 * trusted: every access to it or to the stack goes through those two functions. */
#pragma once

#include "bpf/shared/bounds.h"
#include "bpf/shared/unwind_state.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

struct unwind_memory;

/* Reads a word of the sampled process's stack. */
UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret);
/* Returns a cell of `cells`, or NULL if the index is past their end. */
UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index);

UNWIND_INLINE __u32 unwind_word(const void *cells, __u32 first_cell, __u32 index)
{
	const union unwind_cell *cell = unwind_cell(cells, first_cell + index / 4);
	return cell ? bounded_at(cell->words, index) : 0;
}

/* Returns the rule for a file offset in the table that starts at cell `table`. NULL stands for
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

/* Recovers the caller's value of register `number`. Returns false if it is lost or unreadable. */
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
