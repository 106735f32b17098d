/* DWARF allows an arbitrary expression in a row, and the BPF unwinder has no time to interpret one.
 * In practice, compilers and hand-written assembly use only a few patterns, so this file matches
 * each expression against those and fills in a fixed-size rule. These are the patterns for the CFA:
 *
 *   register + offset                                  UNWIND_CFA
 *   *(register + offset [+ index * 8]) [+ constant]    UNWIND_CFA_LOAD
 *   register + offset + (((pc & 15) >= N) << 3)        UNWIND_CFA_PLT
 *
 * The take_*() functions each consume one piece from the front of an expression. A match counts
 * only if it uses up the whole expression and its numbers fit the rule's fields. */
#include "elf/unwind/cfi_rule.h"

#include <dwarf.h>

#include "elf/unwind/rows.h"

/* The operations of a DWARF expression that have not been consumed yet. */
struct ops {
	Dwarf_Op *at;
	size_t n;
};

static const Dwarf_Op *take_between(struct ops *ops, uint8_t first, uint8_t last)
{
	if (ops->n == 0 || ops->at->atom < first || ops->at->atom > last)
		return NULL;
	ops->n--;
	return ops->at++;
}

static const Dwarf_Op *take(struct ops *ops, uint8_t atom)
{
	return take_between(ops, atom, atom);
}

/* Takes "register plus offset". */
static bool take_base(struct ops *ops, uint64_t *ret_register, int64_t *ret_offset)
{
	const Dwarf_Op *op;
	if ((op = take(ops, DW_OP_bregx))) {
		*ret_register = op->number;
		*ret_offset = (int64_t)op->number2;
	} else if ((op = take_between(ops, DW_OP_breg0, DW_OP_breg31))) {
		*ret_register = op->atom - DW_OP_breg0;
		*ret_offset = (int64_t)op->number;
	}
	return op;
}

/* Takes an addition or subtraction of a constant, if one comes next, and returns its effect. */
static int64_t take_addend(struct ops *ops)
{
	const Dwarf_Op *op = take(ops, DW_OP_plus_uconst);
	if (op)
		return (int64_t)op->number;
	struct ops rest = *ops;
	uint64_t value;
	if ((op = take_between(&rest, DW_OP_lit0, DW_OP_lit31)))
		value = op->atom - DW_OP_lit0;
	else if ((op = take_between(&rest, DW_OP_const1u, DW_OP_consts)))
		value = op->number;
	else
		return 0;
	if (take(&rest, DW_OP_minus))
		value = -value;
	else if (!take(&rest, DW_OP_plus))
		return 0;
	*ops = rest;
	return (int64_t)value;
}

/* Takes "+ (((pc & 15) >= N) << 3)", which linkers write once for all the stubs of a PLT. */
static bool take_plt_term(struct ops *ops, int64_t *ret_threshold)
{
	const Dwarf_Op *pc = take(ops, DW_OP_breg0 + UNWIND_PC_COLUMN), *threshold;
	if (!pc || pc->number || !take(ops, DW_OP_lit15) || !take(ops, DW_OP_and) ||
	    !(threshold = take_between(ops, DW_OP_lit0, DW_OP_lit15)))
		return false;
	*ret_threshold = threshold->atom - DW_OP_lit0;
	return take(ops, DW_OP_ge) && take(ops, DW_OP_lit3) && take(ops, DW_OP_shl) &&
	       take(ops, DW_OP_plus);
}

/* Takes "+ register * 8" and returns the register; or 0 if something else comes next. */
static uint8_t take_index(struct ops *ops)
{
	struct ops rest = *ops;
	uint64_t index;
	int64_t offset;
	if (!take_base(&rest, &index, &offset) || offset || !index || index >= N_UNWIND_REGISTERS ||
	    !take(&rest, DW_OP_lit8) || !take(&rest, DW_OP_mul) || !take(&rest, DW_OP_plus) ||
	    !rest.n || rest.at->atom != DW_OP_deref)
		return 0;
	*ops = rest;
	return index;
}

static bool read_cfa(Dwarf_Frame *frame, struct unwind_rule *rule)
{
	struct ops ops;
	uint64_t base;
	int64_t offset, extra = 0;
	if (dwarf_frame_cfa(frame, &ops.at, &ops.n) != 0 || !take_base(&ops, &base, &offset))
		return false;
	rule->cfa_index = take_index(&ops);
	if (ops.n == 0) {
		rule->kind = UNWIND_CFA;
	} else if (take(&ops, DW_OP_deref)) {
		rule->kind = UNWIND_CFA_LOAD;
		extra = take_addend(&ops);
	} else if (take_plt_term(&ops, &extra)) {
		rule->kind = UNWIND_CFA_PLT;
	} else {
		return false;
	}
	rule->cfa_register = base;
	rule->cfa_offset = (int32_t)offset;
	rule->cfa_extra = (int16_t)extra;
	return ops.n == 0 && base < N_UNWIND_REGISTERS && rule->cfa_offset == offset &&
	       rule->cfa_extra == extra;
}

struct place {
	enum unwind_place place;
	int16_t offset;
	bool undefined;
};

/* Returns where the caller's value of the register `number` is kept. */
static struct place read_place(Dwarf_Frame *frame, int number)
{
	Dwarf_Op storage[3];
	struct ops ops;
	if (dwarf_frame_register(frame, number, storage, &ops.at, &ops.n) != 0)
		return (struct place){.place = PLACE_LOST};
	if (ops.n == 0)
		return (struct place){.place = PLACE_SAME, .undefined = ops.at != NULL};

	enum unwind_place place = PLACE_LOST;
	uint64_t base;
	int64_t offset = 0;
	const Dwarf_Op *op = take(&ops, DW_OP_regx);
	if (op && op->number < N_UNWIND_REGISTERS) {
		place = PLACE_REGISTER;
		offset = (int64_t)op->number;
	} else if (!op) {
		/* libdw begins every expression with the CFA, whether it is used or not. */
		bool from_cfa = take(&ops, DW_OP_call_frame_cfa);
		if (take_base(&ops, &base, &offset)) {
			if (base == UNWIND_FP || base == UNWIND_SP)
				place = base == UNWIND_FP ? PLACE_AT_FP : PLACE_AT_SP;
		} else if (from_cfa) {
			place = PLACE_AT_CFA;
			offset = take_addend(&ops);
		}
	}
	if (ops.n || place == PLACE_LOST || offset != (int16_t)offset)
		return (struct place){.place = PLACE_LOST};
	return (struct place){.place = place, .offset = (int16_t)offset};
}

/* Adapts a rule to a row that restores the stack pointer explicitly. Our rules assume that the CFA
 * is the caller's stack pointer, but in longjmp and setcontext it is the address of the saved
 * registers. Such a row is supported only if the stack pointer and the return address are in
 * registers. */
static struct unwind_rule with_stack_pointer(struct unwind_rule rule, struct place sp)
{
	if (sp.place == PLACE_LOST || sp.place == PLACE_SAME)
		return rule;
	if (sp.place != PLACE_REGISTER || rule.ra_place != PLACE_REGISTER ||
	    rule.fp_place == PLACE_AT_CFA)
		return RULE_OF_KIND(UNWIND_UNSUPPORTED);
	rule.kind = UNWIND_CFA;
	rule.cfa_register = sp.offset;
	rule.cfa_offset = 0;
	rule.base_place = PLACE_LOST;
	return rule;
}

struct unwind_rule cfi_rule(Dwarf_Frame *frame)
{
	bool is_signal;
	int ra_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	struct place ra = read_place(frame, ra_column);
	if (ra.undefined)
		return RULE_OF_KIND(UNWIND_ROOT);

	struct unwind_rule rule = {0};
	if (!read_cfa(frame, &rule) || ra.place == PLACE_LOST || ra.place == PLACE_SAME)
		return RULE_OF_KIND(UNWIND_UNSUPPORTED);
	if (is_signal && rule.kind == UNWIND_CFA_LOAD && rule.cfa_register == UNWIND_SP &&
	    rule.cfa_offset >= SIGCONTEXT_SP_OFFSET)
		return (struct unwind_rule){.kind = UNWIND_SIGNAL,
					    .cfa_offset = rule.cfa_offset - SIGCONTEXT_SP_OFFSET};

	/* libdw reports the base register as undefined if a row does not mention it. Callees
	 * preserve that register, so it is treated as unchanged. */
	struct place fp = read_place(frame, UNWIND_FP), base = read_place(frame, UNWIND_BASE);
	rule.ra_place = ra.place;
	rule.ra_offset = ra.offset;
	rule.fp_place = fp.undefined ? PLACE_LOST : fp.place;
	rule.fp_offset = fp.offset;
	rule.base_place = base.place;
	rule.base_offset = base.offset;
	return with_stack_pointer(rule, read_place(frame, UNWIND_SP));
}
