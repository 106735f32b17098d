/* Follows addresses on the stack through instructions: those in registers, the one in the moved
 * frame that leads back, and the places of saved registers. */
#include "arch/x86_64/code/frame.h"

#include "elf/unwind/rows.h"

#define MAX_DEPTH (1 << 28)
#define UNKNOWN ((struct value){0})
#define CALLEE_SAVED (1U << UNWIND_SP | 1U << UNWIND_FP | 1U << UNWIND_BX | UNWIND_R12_TO_R15)

static const int kept_registers[N_KEPT] = {[KEPT_FP] = UNWIND_FP, [KEPT_BX] = UNWIND_BX};

static bool is_same(struct value a, struct value b)
{
	return a.kind == b.kind && a.depth == b.depth;
}

static bool is_address(struct value v)
{
	return v.kind == VALUE_IN_FRAME || v.kind == VALUE_IN_MOVED;
}

static bool leads_back(struct value v)
{
	return v.kind == VALUE_IN_FRAME || v.kind == VALUE_DISTANCE;
}

static struct value plus(struct value v, int64_t amount)
{
	int64_t depth = v.depth - amount;
	if (v.kind == VALUE_UNKNOWN || depth < -MAX_DEPTH || depth > MAX_DEPTH)
		return UNKNOWN;
	return (struct value){v.kind, (int32_t)depth};
}

static struct value value_of(const struct frame *f, int number)
{
	return number == NO_REGISTER ? UNKNOWN : f->registers[number];
}

/* Returns the register through which a rule can reach the moved frame, or NO_REGISTER. */
static int moved_register(const struct frame *f)
{
	if (f->registers[UNWIND_SP].kind == VALUE_IN_MOVED)
		return UNWIND_SP;
	return f->registers[UNWIND_FP].kind == VALUE_IN_MOVED ? UNWIND_FP : NO_REGISTER;
}

static bool locate_by_register(const struct frame *f, int number, struct unwind_rule *rule)
{
	struct value v = f->registers[number], sp = f->registers[UNWIND_SP];
	if (v.kind != VALUE_IN_FRAME && (v.kind != VALUE_DISTANCE || sp.kind != VALUE_IN_MOVED))
		return false;
	rule->kind = v.kind == VALUE_IN_FRAME ? UNWIND_CFA : UNWIND_CFA_SIZE;
	rule->cfa_register = number;
	rule->cfa_offset = v.depth + (v.kind == VALUE_IN_FRAME ? 0 : sp.depth);
	return true;
}

static bool locate_by_link(const struct frame *f, struct unwind_rule *rule)
{
	int base = moved_register(f);
	bool is_distance = f->link.kind == VALUE_DISTANCE;
	if (!leads_back(f->link) || base == NO_REGISTER || (is_distance && base != UNWIND_SP))
		return false;
	int32_t extra = f->link.depth + (is_distance ? f->registers[base].depth : 0);
	if (extra != (int16_t)extra)
		return false;
	rule->kind = is_distance ? UNWIND_CFA_SIZE_LOAD : UNWIND_CFA_LOAD;
	rule->cfa_register = base;
	rule->cfa_offset = f->registers[base].depth - f->link_at.depth;
	rule->cfa_extra = (int16_t)extra;
	return true;
}

/* V8 takes the return address off the stack, pushes or drops any number of arguments, and puts it
 * back. The caller's stack pointer is then lost, but such a caller must have a frame pointer. */
static bool edits_arguments(const struct frame *f)
{
	return f->ra_register != NO_REGISTER && !f->changed[KEPT_FP];
}

/* Fills in how the rule finds the CFA, by the way that is likeliest to outlast a call. A frame
 * pointer is safer than rsp: in V8, callees pop their arguments, which moves rsp across a call. */
static bool locate(const struct frame *f, struct unwind_rule *rule)
{
	if (locate_by_register(f, frame_has_pointer(f) ? UNWIND_FP : UNWIND_SP, rule) ||
	    locate_by_link(f, rule) || locate_by_register(f, UNWIND_FP, rule) ||
	    locate_by_register(f, UNWIND_BX, rule))
		return true;
	for (int number = N_UNWIND_REGISTERS - 1; number >= 0; number--)
		if (locate_by_register(f, number, rule))
			return true;
	if (!edits_arguments(f))
		return false;
	rule->kind = UNWIND_CFA;
	rule->cfa_register = UNWIND_SP;
	rule->cfa_offset = 0;
	return true;
}

static bool has_caller(const struct frame *f)
{
	if (f->registers[UNWIND_SP].kind == VALUE_IN_FRAME)
		return frame_depth(f) >= (f->ra_register == NO_REGISTER ? DEPTH_AT_ENTRY : 0) ||
		       edits_arguments(f);
	return locate(f, &(struct unwind_rule){0});
}

bool frame_needs_scratch_register(const struct frame *f)
{
	struct unwind_rule rule;
	return frame_depth(f) < 0 && locate(f, &rule) && !(CALLEE_SAVED >> rule.cfa_register & 1);
}

static bool overlaps(struct value word, struct value start, int64_t size)
{
	int64_t offset = (int64_t)start.depth - word.depth;
	return word.kind == start.kind && offset > -8 && offset < size;
}

static void note_overwrite(struct frame *f, struct value start, int64_t size)
{
	if (!is_address(start))
		return;
	if (overlaps(f->link_at, start, size))
		f->link_at = f->link = UNKNOWN;
	for (int k = 0; k < N_KEPT; k++)
		if (overlaps(f->saved_at[k], start, size))
			f->saved_at[k] = UNKNOWN;
}

static void note_store(struct frame *f, int number, struct value stored, struct value at)
{
	if (!is_address(at))
		return;
	note_overwrite(f, at, 8);
	for (int k = 0; k < N_KEPT; k++)
		if (number == kept_registers[k] && !f->changed[k])
			f->saved_at[k] = at;
	if (number == f->ra_register && at.kind == VALUE_IN_FRAME && at.depth == DEPTH_AT_ENTRY)
		f->ra_register = NO_REGISTER;
	if (at.kind == VALUE_IN_MOVED && leads_back(stored) && !leads_back(f->link)) {
		f->link_at = at;
		f->link = stored;
	}
}

static void note_load(struct frame *f, int number, struct value at)
{
	if (number == NO_REGISTER || !is_address(at))
		return;
	for (int k = 0; k < N_KEPT; k++)
		if (number == kept_registers[k] && is_same(at, f->saved_at[k]))
			f->changed[k] = false;
	if (is_same(at, f->link_at))
		f->registers[number] = f->link;
}

static void forget_registers(struct frame *f, uint32_t which)
{
	for (; which; which &= which - 1)
		f->registers[__builtin_ctz(which)] = UNKNOWN;
}

static void note_writes(struct frame *f, uint32_t written)
{
	for (int k = 0; k < N_KEPT; k++)
		if (written & 1U << kept_registers[k])
			f->changed[k] = true;
	forget_registers(f, written);
}

static void pop(struct frame *f, int number, struct value at)
{
	if (number != UNWIND_SP)
		f->registers[UNWIND_SP] = plus(at, 8);
	note_load(f, number, at);
	for (int k = 0; k < N_KEPT; k++)
		if (number == kept_registers[k] && !f->changed[k])
			f->saved_at[k] = UNKNOWN;
	if (at.kind == VALUE_IN_FRAME && at.depth == DEPTH_AT_ENTRY &&
	    f->ra_register == NO_REGISTER)
		/* vfork does this, since its child overwrites the stack. */
		f->ra_register = number;
}

/* Makes the stack pointer, which has just got an unknown value, the base of the moved frame. If rbp
 * holds on to an earlier moved frame, as when gcc aligns a frame of variable size, that stays. */
static void move_frame(struct frame *f)
{
	if (moved_register(f) == UNWIND_FP && leads_back(f->link))
		return;
	for (int number = 0; number < N_UNWIND_REGISTERS; number++)
		if (f->registers[number].kind != VALUE_IN_FRAME)
			f->registers[number] = UNKNOWN;
	for (int k = 0; k < N_KEPT; k++)
		if (f->saved_at[k].kind != VALUE_IN_FRAME)
			f->saved_at[k] = UNKNOWN;
	f->link_at = f->link = UNKNOWN;
	f->registers[UNWIND_SP] = (struct value){VALUE_IN_MOVED, 0};
}

/* Assembly may keep the old stack pointer in any register that it knows its callee to leave alone.
 * So if there is no other way back, the scratch registers are taken to survive. */
static void call(struct frame *f)
{
	if (!frame_needs_scratch_register(f))
		forget_registers(f, ~CALLEE_SAVED & ((1U << N_UNWIND_REGISTERS) - 1));
	note_overwrite(f, plus(f->registers[UNWIND_SP], -RED_ZONE), RED_ZONE);
}

/* A pointer that steps through an array on the stack differs in each round of its loop. Giving up
 * on it at once saves tracing the code after the loop again. */
static bool steps_pointer(const struct frame *f, const struct instruction *i, struct value from)
{
	return i->to == i->from && i->amount && i->to != UNWIND_SP && i->to != UNWIND_FP &&
	       (frame_depth(f) >= 0 || !leads_back(from));
}

/* The ABI asks the outermost frame to clear rbp. A new thread does so right after the clone system
 * call. */
static bool starts_thread(const struct frame *f, const struct instruction *i)
{
	return i->operation == OP_CLEAR && i->to == UNWIND_FP && f->after_syscall &&
	       !is_address(f->saved_at[KEPT_FP]);
}

static bool overwrites_return_address(const struct frame *f, const struct instruction *i)
{
	return i->operation == OP_STORE && f->ra_register == NO_REGISTER &&
	       is_same(plus(f->registers[i->to], i->amount),
		       (struct value){VALUE_IN_FRAME, DEPTH_AT_ENTRY});
}

/* The return address has been pushed in a new place, so the frame is as at a function's entry. */
static void begin_anew(struct frame *f)
{
	bool has_changed = f->changed[KEPT_BX];
	*f = FRAME_AT_ENTRY;
	f->changed[KEPT_BX] = has_changed;
}

static void apply(struct frame *f, const struct instruction *i)
{
	struct value sp = f->registers[UNWIND_SP], fp = f->registers[UNWIND_FP];
	struct value to = value_of(f, i->to), from = value_of(f, i->from);
	if (i->n_stored)
		note_overwrite(f, plus(value_of(f, i->stored_base), i->stored_offset), i->n_stored);
	note_writes(f, i->written);
	switch (i->operation) {
	case OP_PUSH:
		f->registers[UNWIND_SP] = plus(sp, -8);
		note_store(f, i->from, from, f->registers[UNWIND_SP]);
		if (edits_arguments(f) && i->from == f->ra_register)
			begin_anew(f);
		break;
	case OP_POP:
		pop(f, i->to, sp);
		break;
	case OP_LEAVE:
		pop(f, UNWIND_FP, fp);
		break;
	case OP_COPY:
		if (!steps_pointer(f, i, from))
			f->registers[i->to] = plus(from, i->amount);
		break;
	case OP_ADD:
		if (to.kind == VALUE_IN_MOVED && from.kind == VALUE_DISTANCE)
			f->registers[i->to] =
				plus((struct value){VALUE_IN_FRAME, from.depth}, -to.depth);
		break;
	case OP_STORE:
		note_store(f, i->from, from, plus(to, i->amount));
		break;
	case OP_LOAD:
		note_load(f, i->to, plus(from, i->amount));
		break;
	case OP_SYSCALL:
		f->after_syscall = true;
		f->registers[UNWIND_AX] = UNKNOWN;
		break;
	default:
		break;
	}
	if (!(i->written & 1U << UNWIND_SP) || is_address(f->registers[UNWIND_SP]))
		return;
	f->registers[UNWIND_SP] = UNKNOWN;
	if (instruction_switches_stack(i))
		move_frame(f);
	if (i->operation == OP_SUBTRACT && sp.kind == VALUE_IN_FRAME && i->from != UNWIND_SP &&
	    moved_register(f) == UNWIND_SP)
		f->registers[i->from] = (struct value){VALUE_DISTANCE, sp.depth};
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
	if (overwrites_return_address(f, i))
		return false;
	if (i->operation == OP_CALL)
		call(f);
	else
		apply(f, i);
	return has_caller(f);
}

static struct value common(struct value a, struct value b)
{
	return is_same(a, b) ? a : UNKNOWN;
}

bool frame_join(struct frame *f, const struct frame *other)
{
	if (f->is_root || other->is_root)
		return f->is_root == other->is_root;
	struct frame both = *f;
	for (int number = 0; number < N_UNWIND_REGISTERS; number++)
		both.registers[number] = common(f->registers[number], other->registers[number]);
	if (!is_same(f->link_at, other->link_at) || !is_same(f->link, other->link))
		both.link_at = both.link = UNKNOWN;
	both.after_syscall &= other->after_syscall;
	for (int k = 0; k < N_KEPT; k++) {
		both.saved_at[k] = common(f->saved_at[k], other->saved_at[k]);
		both.changed[k] |= other->changed[k];
	}
	/* Only a function with a frame pointer can afford to lose count of its pushes. */
	bool depths_differ =
		frame_depth(f) >= 0 && frame_depth(other) >= 0 && frame_depth(&both) < 0;
	if (f->ra_register != other->ra_register || !has_caller(&both) ||
	    (depths_differ && !edits_arguments(&both) &&
	     both.registers[UNWIND_FP].kind != VALUE_IN_FRAME))
		return false;
	*f = both;
	return true;
}

bool frame_has_pointer(const struct frame *f)
{
	const struct value below_ra = {VALUE_IN_FRAME, 16};
	return is_same(f->registers[UNWIND_FP], below_ra) &&
	       is_same(f->saved_at[KEPT_FP], below_ra);
}

static enum unwind_place kept_place(const struct frame *f, int k, __s16 *ret_offset)
{
	if (!f->changed[k])
		return PLACE_SAME;
	struct value at = f->saved_at[k];
	int base = moved_register(f);
	bool is_moved = at.kind == VALUE_IN_MOVED && base != NO_REGISTER;
	int32_t offset = (is_moved ? f->registers[base].depth : 0) - at.depth;
	if ((!is_moved && at.kind != VALUE_IN_FRAME) || offset != (int16_t)offset)
		return PLACE_LOST;
	*ret_offset = (__s16)offset;
	return !is_moved ? PLACE_AT_CFA : base == UNWIND_SP ? PLACE_AT_SP : PLACE_AT_FP;
}

struct unwind_rule frame_rule(const struct frame *f)
{
	struct unwind_rule rule = RULE_AT_ENTRY;
	if (f->is_root || !locate(f, &rule))
		return RULE_OF_KIND(f->is_root ? UNWIND_ROOT : UNWIND_UNSUPPORTED);
	if (f->ra_register != NO_REGISTER) {
		rule.ra_place = PLACE_REGISTER;
		rule.ra_offset = (__s16)f->ra_register;
	}
	rule.fp_place = kept_place(f, KEPT_FP, &rule.fp_offset);
	rule.base_place = kept_place(f, KEPT_BX, &rule.base_offset);
	return rule;
}

static void set_kept(struct frame *f, int k, enum unwind_place place, int32_t offset)
{
	f->changed[k] = place != PLACE_SAME;
	if (place == PLACE_AT_CFA)
		f->saved_at[k] = (struct value){VALUE_IN_FRAME, -offset};
}

bool frame_from_rule(const struct unwind_rule *rule, struct frame *ret)
{
	if (!rule || rule->kind != UNWIND_CFA || rule->cfa_register != UNWIND_SP ||
	    rule->cfa_offset <= DEPTH_AT_ENTRY || rule->cfa_offset > MAX_DEPTH)
		return false;
	*ret = FRAME_AT_DEPTH(rule->cfa_offset);
	set_kept(ret, KEPT_FP, rule->fp_place, rule->fp_offset);
	set_kept(ret, KEPT_BX, rule->base_place, rule->base_offset);
	return true;
}
