/* Finds the way from any instruction of HotSpot's generated code to its caller, on x86-64.
 *
 * A blob knows the size of its frame, but that is wrong in a prologue, in an epilogue, and wherever
 * the code has pushed something, and the interpreter's frame pointer is a caller's while a method
 * is entered or left. The stack cannot settle this, since it is full of old return addresses. The
 * instructions can: they are about to finish or undo whatever is half done. So they are read
 * forward from the pc, with the stack pointer's moves added up, until one of them shows where the
 * return address is. Conditional jumps are not taken and calls are stepped over. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_instruction_x86_64.h"
#include "bpf/runtime/hotspot/hotspot_rule.h"
#include "bpf/runtime/stepper.h"

/* The interpreter's registers, and the slots of its frame, in bytes below the frame pointer. */
#define HOTSPOT_METHOD_REGISTER UNWIND_BX
#define HOTSPOT_BYTECODE_REGISTER 13
#define HOTSPOT_SENDER_SP_REGISTER 13
#define HOTSPOT_SENDER_SP_SLOT 8
#define HOTSPOT_METHOD_SLOT 24
#define HOTSPOT_LOCALS_SLOT 56
#define HOTSPOT_BYTECODE_SLOT 64
#define HOTSPOT_BYTECODE_SLOT_IN_8 56
/* The most that an adapter adds to the stack for an intrinsic's arguments. */
#define HOTSPOT_MAX_INTRINSIC_BYTES 64

#define HOTSPOT_FRAME_ALIGNMENT 16
/* Where the stub by which native code calls a method keeps that, below its frame pointer. */
#define HOTSPOT_CALL_STUB_METHOD_SLOT 24

/* A ContinuationEntry lies just below its frame pointer, and refers to the Continuation. */
#define HOTSPOT_ENTRY_BYTES 64
#define HOTSPOT_ENTRY_PARENT 8
#define HOTSPOT_ENTRY_CONTINUATION 16
#define HOTSPOT_ENTRY_FLAGS 32
#define HOTSPOT_THAW_SIZE_REGISTER UNWIND_BX

/* A stub that has not shown its frame after this many instructions is an intrinsic. Other code may
 * save and restore every register several times over. */
#define HOTSPOT_MAX_STUB_INSTRUCTIONS 96
#define HOTSPOT_MAX_INSTRUCTIONS 256
/* Compiled code that has not touched the stack pointer for this long has nothing pushed. */
#define HOTSPOT_QUIET_INSTRUCTIONS 24
/* Some intrinsics are long stretches of code with words pushed: those for strings, and on Java 8
 * the x87 code for Math.pow() and the like. */
#define HOTSPOT_QUIET_INTRINSIC_INSTRUCTIONS 48
/* The most that String.indexOf() adds to the stack. */
#define HOTSPOT_MAX_DISPLACEMENT 128
#define HOTSPOT_SHORT_JUMP 128

struct hotspot_reading {
	struct x86_decoder decoder;
	struct hotspot_blob blob;
	struct hotspot_rule rule;
	__u64 window;   /* The address of decoder.bytes. */
	__u64 pc, next; /* Of the instruction that was decoded last, and of the one to follow. */
	__u64 before;   /* The 8 bytes before the first instruction. */
	struct hotspot_progress {
		__s64 sp, highest_sp; /* Relative to the stack pointer at the start. */
		__s64 fp_at, popped_at;
		/* The farthest target of a branch that was not taken, and the stack pointer there.
		 */
		__u64 exit;
		__s64 exit_sp;
		__u32 popped;    /* The register that may have taken the return address. */
		__u32 pushed;    /* The register that was pushed last. */
		__u32 sp_copies; /* The set of registers that the stack pointer was moved to. */
		__u32 n_read, n_quiet;
		__u32 has_called, has_set_sender_sp, has_lost_sp, has_stored_fp, has_jumped_back,
			is_in_intrinsic;
		__u32 last_effect, last_reg;
	} so_far;
};

/* The functions that end the reading return true. */
SHARED_INLINE bool hotspot_conclude(struct hotspot_reading *r, enum hotspot_way way)
{
	r->rule.way = way;
	return true;
}

SHARED_INLINE bool hotspot_returns_from(struct hotspot_reading *r, enum hotspot_way way,
					__s64 offset)
{
	r->rule.return_at = (__s32)offset;
	r->rule.caller_sp = (__s32)(offset + 8);
	r->rule.fp_at = (__s32)r->so_far.fp_at;
	return hotspot_conclude(r, offset < 0 ? HOTSPOT_NO_WAY : way);
}

/* The frame is whole, and begins `offset` bytes above the stack pointer. */
SHARED_INLINE bool hotspot_has_frame_at(struct hotspot_reading *r, __s64 offset)
{
	r->so_far.fp_at = offset + r->blob.frame_bytes - 16;
	return hotspot_returns_from(r, HOTSPOT_BY_PLACES, offset + r->blob.frame_bytes - 8);
}

SHARED_INLINE bool hotspot_is(const struct x86_decoder *d, enum x86_effect effect, __u32 reg)
{
	return d->effect == effect && d->reg == reg;
}

SHARED_INLINE bool hotspot_is_move(const struct x86_decoder *d, __u32 to, __u32 from)
{
	return hotspot_is(d, X86_MOVE, to) && d->base == from;
}

SHARED_INLINE bool hotspot_leaves_by_pointer(const struct x86_decoder *d)
{
	return d->effect == X86_LEAVE || hotspot_is_move(d, X86_SP, X86_BP);
}

SHARED_INLINE bool hotspot_jumps_out(const struct hotspot_reading *r)
{
	__u64 target = r->next + r->decoder.value;
	return r->decoder.effect == X86_JUMP && (target < r->blob.block || target >= r->blob.end);
}

SHARED_INLINE __u8 hotspot_dwarf_number(__u32 reg)
{
	return 0xfedcba9854673120 >> 4 * (reg % 16) & 15;
}

/* Returns the 4 bytes that follow the instruction. */
SHARED_INLINE __u32 hotspot_peek(const struct hotspot_reading *r)
{
	return runtime_read(r->next);
}

/* Whether the first instruction is the `mov rbp, rsp` after a `push rbp`. */
SHARED_INLINE bool hotspot_is_amid_enter(const struct hotspot_reading *r)
{
	return !r->so_far.n_read && r->before >> 56 == 0x55 &&
	       hotspot_is_move(&r->decoder, X86_BP, X86_SP);
}

/* A compiled method jumps out from four places. After an epilogue it passes on an exception. Its
 * stub for a call of the interpreter has loaded the method, and the return address is on top. The
 * slow path of the poll at a return has stored the pc. Only its handlers still have a frame. */
SHARED_INLINE bool hotspot_method_jumps_out(struct hotspot_reading *r)
{
	const struct hotspot_progress *p = &r->so_far;
	bool is_first = !p->n_read;
	if (p->has_called)
		return hotspot_has_frame_at(r, p->highest_sp);
	if (r->pc < r->blob.frame_complete || (is_first && r->before >> 56 == 0x5d))
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp);
	if (is_first ? (r->before >> 8 & 0xffffff) == 0x97894d
		     : p->last_effect == X86_STORE && p->last_reg == X86_R10)
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp);
	if (is_first ? (__u16)runtime_read(r->pc - 10) == 0xbb48
		     : p->last_effect == X86_CONSTANT && p->last_reg == X86_BX)
		return hotspot_returns_from(r, HOTSPOT_PASSING, p->sp);
	return hotspot_has_frame_at(r, p->highest_sp);
}

/* String.indexOf() copies the stack pointer to a register, may put short strings on the stack,
 * pushes that register, and ends with `pop rsp`. */
SHARED_INLINE bool hotspot_restores_sp(struct hotspot_reading *r)
{
	const struct hotspot_progress *p = &r->so_far;
	if (p->sp_copies >> p->pushed % 32 & 1)
		return hotspot_has_frame_at(r, p->highest_sp);
	hotspot_has_frame_at(r, 0);
	r->rule.return_at = (__s32)p->sp;
	if (p->pushed != X86_NONE)
		r->rule.sp_register = hotspot_dwarf_number(p->pushed);
	return hotspot_conclude(r, HOTSPOT_DISPLACED);
}

__noinline int hotspot_read_compiled(struct hotspot_reading *r)
{
	if (!r)
		return true;
	const struct x86_decoder *d = &r->decoder;
	struct hotspot_progress *p = &r->so_far;
	__s64 size = r->blob.frame_bytes;
	if (size < 16)
		return false;
	/* What follows a call that never returns may be any other part of the method. */
	if (!p->has_called) {
		bool in_prologue = r->pc < r->blob.frame_complete;
		if (hotspot_is(d, X86_PUSH, X86_BP) || d->effect == X86_RETURN)
			return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp);
		/* C2 may make the whole frame at once, and then store rbp in it. */
		if (in_prologue && d->effect == X86_ADD_SP && d->value == 8 - size)
			return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp);
		if (in_prologue && hotspot_is(d, X86_STORE, X86_BP) && d->base == X86_SP)
			return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp + size - 8);
		/* C1's entry for on-stack replacement is a second prologue, amid the code. */
		if ((in_prologue || (!p->n_read && r->before >> 56 == 0x55)) &&
		    d->effect == X86_ADD_SP && d->value == 16 - size) {
			p->fp_at = p->sp;
			return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp + 8);
		}
	}
	if (hotspot_is(d, X86_POP, X86_BP))
		return hotspot_has_frame_at(r, p->sp + 16 - size);
	if (d->effect == X86_LEAVE && !p->has_called)
		return hotspot_conclude(r, HOTSPOT_BY_POINTER);
	if (hotspot_is(d, X86_POP, X86_SP))
		return p->has_called ? hotspot_has_frame_at(r, p->highest_sp)
				     : hotspot_restores_sp(r);
	if (hotspot_jumps_out(r))
		return hotspot_method_jumps_out(r);
	bool is_far = d->effect == X86_JUMP && (__u64)d->value > HOTSPOT_SHORT_JUMP;
	if (d->effect == X86_RETURN ||
	    (p->is_in_intrinsic
		     ? p->n_quiet > HOTSPOT_QUIET_INTRINSIC_INSTRUCTIONS
		     : (is_far && p->has_called) || p->n_quiet > HOTSPOT_QUIET_INSTRUCTIONS))
		return hotspot_has_frame_at(r, p->highest_sp);
	return false;
}

/* A method's entry pops the return address into rax, makes room for the locals, and pushes it
 * again, while r13 has the caller's stack pointer. A return pops it after `leave` and jumps to it.
 * Everywhere else rbp points to the frame. */
__noinline int hotspot_read_interpreter(struct hotspot_reading *r)
{
	if (!r)
		return true;
	const struct x86_decoder *d = &r->decoder;
	const struct hotspot_progress *p = &r->so_far;
	struct hotspot_rule *rule = &r->rule;
	bool is_amid_enter = hotspot_is_amid_enter(r);
	if (hotspot_is(d, X86_PUSH, X86_BP) || is_amid_enter) {
		rule->sp_register = HOTSPOT_SENDER_SP_REGISTER;
		if (p->popped == X86_AX)
			return hotspot_returns_from(r, HOTSPOT_ENTERING, p->popped_at);
		if (p->n_read)
			rule->return_register = UNWIND_AX;
		return hotspot_returns_from(r, HOTSPOT_ENTERING, is_amid_enter ? 8 : 0);
	}
	/* Getters and intrinsics return from their entry, and never have a frame. */
	bool is_frameless = hotspot_is_move(d, X86_SP, X86_R13);
	if (is_frameless || hotspot_is_move(d, X86_SP, X86_BX) ||
	    hotspot_is_move(d, X86_SP, X86_R11))
		rule->sp_register = hotspot_dwarf_number(d->base);
	/* The last pop takes the return address. Earlier ones belong to a collector's barrier. */
	if (is_frameless && p->popped != X86_NONE)
		return hotspot_returns_from(r, HOTSPOT_ENTERING,
					    p->last_effect == X86_POP ? p->sp - 8 : p->popped_at);
	/* Any other jump to rax is to the handler of an exception in the same frame. */
	bool returns_by_ax =
		rule->sp_register == X86_R13 || (!p->n_read && r->before >> 40 == 0xe58b49);
	if (d->effect == X86_JUMP_INDIRECT &&
	    (d->reg == X86_R13 || d->reg == X86_DI || (d->reg == X86_AX && returns_by_ax))) {
		if (rule->sp_register == HOTSPOT_ON_STACK)
			rule->sp_register = UNWIND_SP;
		if (p->popped == d->reg)
			return hotspot_returns_from(r, HOTSPOT_PASSING, p->popped_at);
		rule->return_register = hotspot_dwarf_number(d->reg);
		return hotspot_returns_from(r, HOTSPOT_PASSING, 0);
	}
	/* An exception is leaving the method, and the caller's handler is being looked up. */
	if (hotspot_is(d, X86_JUMP_INDIRECT, X86_BX)) {
		if (p->popped != X86_DX)
			return hotspot_conclude(r, HOTSPOT_NO_WAY);
		hotspot_returns_from(r, HOTSPOT_PASSING, p->popped_at);
		if (p->has_lost_sp)
			return hotspot_conclude(r, HOTSPOT_NO_WAY);
		rule->caller_sp = (__s32)p->sp;
		return true;
	}
	if (hotspot_leaves_by_pointer(d) || d->effect == X86_RETURN)
		return hotspot_conclude(r, HOTSPOT_INTERPRETED);
	return false;
}

/* Whether `code` starts with `and rsp`, `sub rsp`, `mov r13, rsp` or `pop rbx`. */
SHARED_INLINE bool hotspot_rearranges_stack(__u32 code)
{
	return (code & 0xf7fdff) == 0xe48148 || (code & 0xffffff) == 0xec8b4c || (__u8)code == 0x5b;
}

/* An adapter holds the return address in rax while it moves the stack pointer, and keeps the
 * caller's stack pointer in r13. */
__noinline int hotspot_read_adapter(struct hotspot_reading *r)
{
	if (!r)
		return true;
	const struct x86_decoder *d = &r->decoder;
	struct hotspot_progress *p = &r->so_far;
	bool is_on_top = d->base == X86_SP && !d->value;
	/* A collector's barrier saves rax too, and then other registers. */
	if (hotspot_is(d, X86_PUSH, X86_AX) && (hotspot_peek(r) & 0xf8) == 0x50)
		return false;
	bool takes_top =
		hotspot_is(d, X86_POP, X86_AX) && hotspot_rearranges_stack(hotspot_peek(r));
	if (takes_top || (hotspot_is(d, X86_LOAD, X86_AX) && is_on_top) ||
	    (hotspot_is_move(d, X86_R13, X86_SP) && d->value == 8) || hotspot_jumps_out(r))
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp);
	/* To call the JVM it has aligned the stack, which a compiled caller left one word off. */
	if (hotspot_is_move(d, X86_SP, X86_R13))
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp + 8);
	p->has_set_sender_sp |= hotspot_is_move(d, X86_R13, X86_SP);
	if (hotspot_is(d, X86_PUSH, X86_AX) || (hotspot_is(d, X86_STORE, X86_AX) && is_on_top)) {
		r->rule.return_register = UNWIND_AX;
		r->rule.sp_register = p->has_set_sender_sp ? UNWIND_SP : HOTSPOT_SENDER_SP_REGISTER;
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, 0);
	}
	if (d->effect != X86_JUMP_INDIRECT)
		return false;
	r->rule.sp_register = HOTSPOT_SENDER_SP_REGISTER;
	return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp);
}

__noinline int hotspot_read_stub(struct hotspot_reading *r)
{
	if (!r)
		return true;
	const struct x86_decoder *d = &r->decoder;
	struct hotspot_progress *p = &r->so_far;
	if (hotspot_is_amid_enter(r))
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, 8);
	if (r->blob.kind == HOTSPOT_IN_CATCHER && hotspot_is(d, X86_PUSH, X86_DX)) {
		r->rule.return_register = UNWIND_DX;
		hotspot_returns_from(r, HOTSPOT_BY_PLACES, -8);
		return hotspot_conclude(r, HOTSPOT_BY_PLACES);
	}
	if (hotspot_is_move(d, X86_BP, X86_SP) && p->last_effect == X86_PUSH && !p->has_called)
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, p->sp + 8);
	if (hotspot_leaves_by_pointer(d)) {
		/* The barrier at a method's entry has pushed a word first: `add rsp, 8` follows. */
		r->rule.return_at = d->effect == X86_LEAVE && hotspot_peek(r) == 0x08c48348 ? 8 : 0;
		return hotspot_conclude(r, HOTSPOT_BY_POINTER);
	}
	/* Only the return to frozen frames takes the stack pointer from the thread. */
	if (!p->n_read && hotspot_is(d, X86_LOAD, X86_SP) && d->base == X86_R15)
		return hotspot_conclude(r, HOTSPOT_FROZEN);
	if (d->effect != X86_RETURN && d->effect != X86_JUMP_INDIRECT && !hotspot_jumps_out(r))
		return false;
	/* C1's stubs may give up with their frame in place. */
	bool has_frame = d->effect == X86_JUMP && r->blob.frame_bytes && p->n_read && !p->sp;
	if (p->has_lost_sp || has_frame)
		return hotspot_conclude(r, HOTSPOT_BY_POINTER);
	/* On the way to an exception's handler, the return address is popped into rdx, or by C1's
	 * stub into rcx. It stays in the red zone. The stub that forwards an exception does more
	 * after that, and has the handler in rbx. */
	__u32 popped = p->n_read ? (p->last_effect == X86_POP ? p->last_reg : X86_NONE)
				 : (__u32)(r->before >> 56) - 0x58;
	bool is_throwing = d->effect == X86_JUMP_INDIRECT &&
			   (r->blob.kind == HOTSPOT_IN_CATCHER || popped == X86_DX ||
			    d->reg == X86_BX || (popped == X86_CX && d->reg == X86_CX));
	hotspot_returns_from(r, HOTSPOT_BY_PLACES, is_throwing ? p->sp - 8 : p->sp);
	if (is_throwing && !p->sp && !p->has_called)
		r->rule.way = HOTSPOT_BY_PLACES;
	return true;
}

/* Whether only intrinsics have such an instruction: x87's, ptest, pcmpestri, kortest or ktest. */
SHARED_INLINE bool hotspot_marks_intrinsic(const struct x86_decoder *d)
{
	__u32 code = d->map << 8 | d->opcode;
	return (code & ~7) == 0xd8 || code == 0x217 || code == 0x361 || (code & ~1) == 0x198;
}

/* Applies the instruction to the stack pointer. Returns false if the reading cannot go on. */
__noinline int hotspot_follow(struct hotspot_reading *r)
{
	if (!r)
		return false;
	const struct x86_decoder *d = &r->decoder;
	struct hotspot_progress *p = &r->so_far;
	__u32 kind = r->blob.kind;
	p->n_read++;
	bool is_mark = hotspot_marks_intrinsic(d);
	p->is_in_intrinsic |= is_mark;
	if (is_mark || (d->base == X86_SP && (d->map || d->effect == X86_ADD_SP)))
		p->n_quiet = 0;
	else
		p->n_quiet += d->base != X86_SP;
	p->last_effect = d->effect;
	p->last_reg = d->reg;
	switch (d->effect) {
	case X86_PUSH:
		p->pushed = d->reg;
		p->sp -= 8;
		break;
	case X86_POP:
		if (d->reg == X86_BP && p->sp >= 0 && !p->has_stored_fp)
			p->fp_at = p->sp;
		if (p->sp >= 0 && (p->popped == X86_NONE || d->reg == X86_DX)) {
			p->popped = d->reg;
			p->popped_at = p->sp;
		}
		p->sp += 8;
		p->n_quiet = 0;
		break;
	case X86_ADD_SP:
		p->sp += d->value;
		break;
	case X86_MOVE:
	case X86_LOAD:
		p->sp_copies |= (__u32)hotspot_is_move(d, d->reg, X86_SP) << d->reg % 32;
		if (hotspot_is_move(d, X86_SP, X86_SP))
			p->sp += d->value;
		else
			p->has_lost_sp |= d->reg == X86_SP;
		break;
	case X86_STORE:
		p->has_stored_fp |= d->reg == X86_BP && d->base == X86_SP && !p->has_called;
		break;
	case X86_LOSE_SP:
		/* This aligns the stack. A frame of a known size is aligned already. */
		if (kind == HOTSPOT_IN_ADAPTER)
			p->sp -= 8;
		else
			p->has_lost_sp |= !r->blob.frame_bytes;
		break;
	case X86_CALL:
		p->has_called = true;
		break;
	case X86_JUMP:
		if (hotspot_jumps_out(r))
			return false;
		r->next += d->value;
		/* This may close a loop, which one of the branches so far must leave. */
		if (d->value < 0 && p->exit > r->pc && p->has_jumped_back) {
			r->next = p->exit;
			p->sp = p->exit_sp;
		}
		p->has_jumped_back |= d->value < 0;
		break;
	case X86_BRANCH:
		if (r->next + d->value > p->exit && r->next + d->value < r->blob.end) {
			p->exit = r->next + d->value;
			p->exit_sp = p->sp;
		}
		break;
	case X86_JUMP_INDIRECT:
	case X86_RETURN:
	case X86_STOP:
		return false;
	default:
		break;
	}
	if (p->sp > p->highest_sp)
		p->highest_sp = p->sp;
	return kind != HOTSPOT_IN_METHOD || !p->has_lost_sp;
}

/* Decodes the instruction at r->next. */
__noinline int hotspot_decode_next(struct hotspot_reading *r)
{
	if (!r)
		return false;
	struct x86_decoder *d = &r->decoder;
	r->pc = r->next;
	if (r->pc - r->window > X86_WINDOW_BYTES - 16) {
		r->window = r->pc;
		/* The page after the last blob may never have been touched. */
		__u64 rest = HOTSPOT_PAGE_BYTES - r->pc % HOTSPOT_PAGE_BYTES;
		if (bpf_probe_read_user(d->bytes, X86_WINDOW_BYTES, (void *)r->pc) < 0 &&
		    bpf_probe_read_user(d->bytes, bounded_to(rest, X86_WINDOW_BYTES),
					(void *)r->pc) < 0)
			return false;
	}
	d->at = r->pc - r->window;
	x86_decode(d);
	r->next = r->window + d->at;
	return true;
}

LOOP_CALLBACK(hotspot_read_instruction, __u32 unused, struct hotspot_reading **context)
{
	struct hotspot_reading *r = *context;
	if (!hotspot_decode_next(r))
		return hotspot_conclude(r, HOTSPOT_NO_WAY);
	__u32 kind = r->blob.kind;
	bool has_ended = kind == HOTSPOT_IN_METHOD        ? hotspot_read_compiled(r)
			 : kind == HOTSPOT_IN_INTERPRETER ? hotspot_read_interpreter(r)
			 : kind == HOTSPOT_IN_ADAPTER     ? hotspot_read_adapter(r)
							  : hotspot_read_stub(r);
	return has_ended || !hotspot_follow(r);
}

/* Whether the bytes before `address` are those of a call: direct, by a register, or by memory. */
SHARED_INLINE bool hotspot_follows_call(__u64 address)
{
	__u64 before = runtime_read(address - 8);
	return (__u8)(before >> 24) == 0xe8 || (before >> 48 & 0x38ff) == 0x10ff ||
	       (before >> 40 & 0xf8ff) == 0x50ff || (before >> 16 & 0xf8ff) == 0x90ff ||
	       (__u16)(before >> 16) == 0x15ff;
}

/* Returns the target of the call before `address`: a direct one, or one by a constant in r10. */
SHARED_INLINE __u64 hotspot_call_target(__u64 address)
{
	__u64 before = runtime_read(address - 8);
	return before >> 40 == 0xd2ff41 ? runtime_read(address - 11)
					: address + (__s32)(before >> 32);
}

/* A thread that a poll has stopped returns to the poll, which is a `test`. */
SHARED_INLINE bool hotspot_may_return_to(__u64 address)
{
	if (hotspot_follows_call(address))
		return true;
	__u16 start = runtime_read(address);
	return (__u8)start == 0x85 || start == 0x8541;
}

SHARED_INLINE bool hotspot_frame_pointer(const struct unwind_state *state, __u64 *ret)
{
	return unwind_register(state, UNWIND_FP, ret) && *ret >= state->registers[UNWIND_SP];
}

SHARED_INLINE enum unwind_result hotspot_arrive(struct unwind_state *state, __u64 return_address,
						__u64 sp, __u64 fp, bool knows_fp)
{
	state->pc = return_address - 1;
	state->registers[UNWIND_SP] = sp;
	state->registers[UNWIND_FP] = fp;
	state->known = 1 << UNWIND_SP | (__u64)knows_fp << UNWIND_FP;
	return STEP_DONE;
}

#define HOTSPOT_UNDECIDED 0xff

/* Leaves the rule for `pc`, which is in r->blob, in r->rule. In a caller, `pc` is the return
 * address. */
SHARED_INLINE bool hotspot_find_rule(struct hotspot_reading *r, __u64 pc, bool is_leaf)
{
	__u32 kind = r->blob.kind;
	r->rule = (struct hotspot_rule){.way = HOTSPOT_UNDECIDED,
					.return_register = HOTSPOT_ON_STACK,
					.sp_register = HOTSPOT_ON_STACK,
					.kind = kind};
	r->so_far = (struct hotspot_progress){
		.fp_at = HOTSPOT_NOT_SAVED, .popped = X86_NONE, .pushed = X86_NONE};
	bool has_size = r->blob.frame_bytes >= 16;
	if (kind == HOTSPOT_IN_THAW)
		return hotspot_conclude(r, HOTSPOT_FROZEN);
	if (kind == HOTSPOT_IN_DISPATCH)
		return hotspot_returns_from(r, HOTSPOT_BY_PLACES, 0);
	if (kind == HOTSPOT_IN_DEOPTIMIZER && is_leaf)
		return hotspot_conclude(r, HOTSPOT_NO_WAY);
	if (kind != HOTSPOT_IN_METHOD && has_size && !is_leaf)
		return hotspot_has_frame_at(r, 0);

	r->before = is_leaf ? runtime_read(pc - 8) : 0;
	r->so_far.has_called = !is_leaf;
	r->next = pc;
	r->window = 0;
	struct hotspot_reading *context = r;
	bpf_loop(kind == HOTSPOT_IN_STUB ? HOTSPOT_MAX_STUB_INSTRUCTIONS : HOTSPOT_MAX_INSTRUCTIONS,
		 hotspot_read_instruction, &context, 0);
	if (r->rule.way != HOTSPOT_UNDECIDED)
		return true;
	if (kind == HOTSPOT_IN_METHOD && has_size)
		return hotspot_has_frame_at(r, r->so_far.highest_sp);
	/* A compiled method with no frame is one of those that link a method handle. It loads
	 * references, and a collector's barrier around each load may have pushed registers. */
	if (kind == HOTSPOT_IN_METHOD && !r->so_far.has_lost_sp)
		return hotspot_returns_from(r, HOTSPOT_PASSING, r->so_far.highest_sp);
	if (kind == HOTSPOT_IN_INTERPRETER)
		return hotspot_conclude(r, HOTSPOT_INTERPRETED);
	if (kind != HOTSPOT_IN_STUB)
		return hotspot_conclude(r, HOTSPOT_NO_WAY);
	/* A stub that runs on for so long saves all registers or is an intrinsic, and those keep a
	 * frame pointer. */
	return hotspot_conclude(r, has_size ? HOTSPOT_BY_POINTER : HOTSPOT_BY_LIKELY_POINTER);
}
