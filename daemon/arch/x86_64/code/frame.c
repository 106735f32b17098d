/* Follows the stack pointer, rbp and the places of saved registers through instructions. */
#include "arch/x86_64/code/frame.h"

#include "elf/unwind/rows.h"

#define MAX_DEPTH (1 << 30)

static const int kept_registers[N_KEPT] = {[KEPT_FP] = UNWIND_FP, [KEPT_BX] = UNWIND_BX};

/* Returns the depth of the address that is register `number` plus `amount`, or DEPTH_UNKNOWN. */
static int32_t depth_of(const struct frame *f, int number, int64_t amount)
{
	int64_t depth = number == UNWIND_SP   ? f->sp_depth
			: number == UNWIND_FP ? f->fp_depth
					      : DEPTH_UNKNOWN;
	if (depth == DEPTH_UNKNOWN || depth - amount < 0 || depth - amount > MAX_DEPTH)
		return DEPTH_UNKNOWN;
	return (int32_t)(depth - amount);
}

static void note_store(struct frame *f, int number, int32_t depth)
{
	for (int k = 0; k < N_KEPT; k++)
		if (number == kept_registers[k] && !f->changed[k] && depth != DEPTH_UNKNOWN)
			f->saved_depth[k] = depth;
	if (number == f->ra_register && depth == DEPTH_AT_ENTRY)
		f->ra_register = NO_REGISTER;
}

static void note_load(struct frame *f, int number, int32_t depth)
{
	for (int k = 0; k < N_KEPT; k++)
		if (number == kept_registers[k] && depth != DEPTH_UNKNOWN &&
		    depth == f->saved_depth[k]) {
			f->changed[k] = false;
			f->saved_depth[k] = DEPTH_UNKNOWN;
		}
}

static void note_writes(struct frame *f, unsigned written)
{
	for (int k = 0; k < N_KEPT; k++)
		if (written & 1U << kept_registers[k])
			f->changed[k] = true;
	if (written & 1U << UNWIND_SP)
		f->sp_depth = DEPTH_UNKNOWN;
	if (written & 1U << UNWIND_FP)
		f->fp_depth = DEPTH_UNKNOWN;
}

static void pop(struct frame *f, int number, int32_t depth)
{
	note_load(f, number, depth);
	if (depth == DEPTH_AT_ENTRY)
		/* vfork does this, since its child overwrites the stack. */
		f->ra_register = number;
	if (depth >= 8 && number != UNWIND_SP)
		f->sp_depth = depth - 8;
}

/* The ABI asks the outermost frame to clear rbp. A new thread does so right after the clone system
 * call. */
static bool starts_thread(const struct frame *f, const struct instruction *i)
{
	return i->operation == OP_CLEAR && i->to == UNWIND_FP && f->after_syscall &&
	       f->saved_depth[KEPT_FP] == DEPTH_UNKNOWN;
}

bool frame_advance(struct frame *f, const struct instruction *i)
{
	if (f->is_root || starts_thread(f, i)) {
		*f = FRAME_OF_ROOT;
		return true;
	}
	if (f->ra_register != NO_REGISTER &&
	    (i->operation == OP_CALL || i->written & 1U << f->ra_register))
		return false;
	if (i->operation == OP_CALL)
		return true;

	const struct frame before = *f;
	note_writes(f, i->written);
	switch (i->operation) {
	case OP_PUSH:
		f->sp_depth = depth_of(&before, UNWIND_SP, -8);
		note_store(f, i->from, f->sp_depth);
		break;
	case OP_POP:
		pop(f, i->to, before.sp_depth);
		break;
	case OP_LEAVE:
		pop(f, UNWIND_FP, before.fp_depth);
		break;
	case OP_COPY:
		if (i->to == UNWIND_SP)
			f->sp_depth = depth_of(&before, i->from, i->amount);
		else if (i->to == UNWIND_FP)
			f->fp_depth = depth_of(&before, i->from, i->amount);
		break;
	case OP_STORE:
		note_store(f, i->from, depth_of(&before, i->to, i->amount));
		break;
	case OP_LOAD:
		note_load(f, i->to, depth_of(&before, i->from, i->amount));
		break;
	case OP_SYSCALL:
		f->after_syscall = true;
		break;
	default:
		break;
	}
	if (f->sp_depth == DEPTH_UNKNOWN)
		return f->fp_depth != DEPTH_UNKNOWN;
	return f->sp_depth >= DEPTH_AT_ENTRY || f->ra_register != NO_REGISTER;
}

static int32_t common_depth(int32_t a, int32_t b)
{
	return a == b ? a : DEPTH_UNKNOWN;
}

bool frame_join(struct frame *f, const struct frame *other)
{
	if (f->is_root || other->is_root)
		return f->is_root == other->is_root;
	int32_t sp_depth = common_depth(f->sp_depth, other->sp_depth);
	int32_t fp_depth = common_depth(f->fp_depth, other->fp_depth);
	if ((sp_depth == DEPTH_UNKNOWN && fp_depth == DEPTH_UNKNOWN) ||
	    f->ra_register != other->ra_register)
		return false;
	f->sp_depth = sp_depth;
	f->fp_depth = fp_depth;
	f->after_syscall &= other->after_syscall;
	for (int k = 0; k < N_KEPT; k++) {
		f->saved_depth[k] = common_depth(f->saved_depth[k], other->saved_depth[k]);
		f->changed[k] |= other->changed[k];
	}
	return true;
}

bool frame_has_pointer(const struct frame *f)
{
	return f->fp_depth == 16 && f->saved_depth[KEPT_FP] == 16;
}

static enum unwind_place kept_place(const struct frame *f, int k, __s16 *ret_offset)
{
	if (!f->changed[k])
		return PLACE_SAME;
	if (f->saved_depth[k] == DEPTH_UNKNOWN || f->saved_depth[k] > INT16_MAX)
		return PLACE_LOST;
	*ret_offset = (__s16)-f->saved_depth[k];
	return PLACE_AT_CFA;
}

struct unwind_rule frame_rule(const struct frame *f)
{
	if (f->is_root)
		return RULE_OF_KIND(UNWIND_ROOT);
	struct unwind_rule rule = RULE_AT_ENTRY;
	/* If both registers would work, rbp is safer: in V8, callees pop their arguments, which
	 * moves rsp across a call. */
	bool by_fp = frame_has_pointer(f) || f->sp_depth == DEPTH_UNKNOWN;
	rule.cfa_register = by_fp ? UNWIND_FP : UNWIND_SP;
	rule.cfa_offset = by_fp ? f->fp_depth : f->sp_depth;
	if (f->ra_register != NO_REGISTER) {
		rule.ra_place = PLACE_REGISTER;
		rule.ra_offset = (__s16)f->ra_register;
	}
	rule.fp_place = kept_place(f, KEPT_FP, &rule.fp_offset);
	rule.base_place = kept_place(f, KEPT_BX, &rule.base_offset);
	return rule;
}
