/* Finds out whether the code at a pc has built its frame, and if not, where it will return to.
 *
 * In V8's code rbp always points to a frame, but not always to the code's own: most builtins and
 * bytecode handlers build one only on their slow paths, and some take their return address off the
 * stack while they move arguments. Looking at the top of the stack does not settle it, since the
 * unused slots of a frame are full of old return addresses. So the instructions are followed from
 * the pc, with the thread's registers and stack, until one of them gives the answer: the frame is
 * built, taken down or needed for a call, or the code returns or leaves by a tail call. All paths
 * from one pc give the same answer, so any will do. */
#pragma once

#include "bpf/runtime/stepper.h"
#include "bpf/runtime/v8/step/v8_instruction_x86_64.h"

/* The registers that hold the function that is being entered, and the interpreter's position. */
#define V8_FUNCTION_REGISTER UNWIND_DI
#define V8_OFFSET_REGISTER 9
#define V8_BYTECODES_REGISTER 12

#define V8_TRACE_BLOCK 128
/* A prologue or an epilogue is shorter than the first, and few paths in a builtin are longer than
 * the second. */
#define V8_TRACE_SHORT 32
#define V8_TRACE_LONG 256

enum v8_trace_style {
	V8_TRACE_BUILTIN,  /* It may be without a frame anywhere. */
	V8_TRACE_FUNCTION, /* It has a frame except at its start and its end. */
	V8_TRACE_REGEXP,   /* The same, and it backtracks by indirect jumps. */
};

enum v8_trace_result {
	V8_TRACE_UNDECIDED,
	V8_TRACE_FRAMED,
	V8_TRACE_FRAMELESS,
};

struct v8_trace {
	__u64 pc, sp;
	__u64 other_pc, other_sp; /* The last branch that was not taken. */
	/* Only what is moved by push, pop and mov is followed, which a return address always is. */
	__u64 registers[16];
	struct v8_stored {
		__u64 address, value;
	} stored[16];
	__u64 return_address; /* If the result is V8_TRACE_FRAMELESS, and `sp` is then its place. */
	__u64 block;          /* The address of `code`. */
	__u32 style, result, turn;
	__u32 table_until; /* Up to this turn, an indirect jump goes through a table. */
	__u32 has_looped;
	struct v8_instruction instruction;
	__u8 code[V8_TRACE_BLOCK + 32];
};

STEPPER_WORKSPACE(struct v8_trace, v8_trace_work, 1)

/* Returns whether a call ends at that address. The exits that V8 puts in place of the return
 * addresses into deoptimized code count too. */
__noinline int v8_is_return_address(__u64 address)
{
	__u8 b[10];
	if (bpf_probe_read_user(b, sizeof(b), (void *)(address - 7)) < 0)
		return false;
	return b[2] == 0xe8 || (b[5] == 0xff && (b[6] & 0x38) == 0x10) ||
	       (b[4] == 0xff && (b[5] & 0xb8) == 0x10) || (b[3] == 0xff && b[4] == 0x54) ||
	       (b[1] == 0xff && (b[2] & 0x78) == 0x10) || (b[0] == 0xff && b[1] == 0x94) ||
	       (b[7] == 0x41 && b[8] == 0xff && b[9] == 0x55);
}

/* Decodes the instruction at t->pc, or returns false if it cannot be read. */
__noinline int v8_trace_fetch(struct v8_trace *t)
{
	if (!t)
		return false;
	__u64 block = t->pc & -V8_TRACE_BLOCK;
	/* The longer read fails if the next page has never been touched. */
	if (block != t->block && bpf_probe_read_user(t->code, sizeof(t->code), (void *)block) < 0 &&
	    bpf_probe_read_user(t->code, V8_TRACE_BLOCK, (void *)block) < 0) {
		t->block = 1;
		return false;
	}
	t->block = block;
	__builtin_memcpy(t->instruction.bytes, t->code + bounded_modulo(t->pc, V8_TRACE_BLOCK), 16);
	v8_decode_instruction(&t->instruction);
	return true;
}

SHARED_INLINE __u64 v8_trace_load(struct scratch *s, struct v8_trace *t, __u64 address)
{
	const struct v8_stored *stored = &bounded_at(t->stored, address / 8);
	__u64 value;
	if (stored->address == address)
		return stored->value;
	return stepper_read_stack(s, address, &value) ? value : 0;
}

SHARED_INLINE void v8_trace_store(struct v8_trace *t, __u64 address, __u64 value)
{
	bounded_at(t->stored, address / 8) = (struct v8_stored){address, value};
}

SHARED_INLINE bool v8_is_on_stack(const struct v8_instruction *i)
{
	return i->is_memory && i->base == V8_RSP && !i->has_index;
}

/* Returns the instruction's second operand, or 0 if that is not followed. */
SHARED_INLINE __u64 v8_trace_operand(struct scratch *s, struct v8_trace *t)
{
	const struct v8_instruction *i = &t->instruction;
	if (!i->is_memory)
		return bounded_at(t->registers, i->base);
	return v8_is_on_stack(i) ? v8_trace_load(s, t, t->sp + i->displacement) : 0;
}

SHARED_INLINE void v8_trace_set_operand(struct v8_trace *t, __u64 value)
{
	const struct v8_instruction *i = &t->instruction;
	if (!i->is_memory)
		bounded_at(t->registers, i->base) = value;
	else if (v8_is_on_stack(i))
		v8_trace_store(t, t->sp + i->displacement, value);
}

SHARED_INLINE enum v8_trace_result v8_trace_move(struct scratch *s, struct v8_trace *t)
{
	const struct v8_instruction *i = &t->instruction;
	__u32 other = i->is_memory ? V8_NO_BASE : i->base;
	__u32 to = i->opcode == 0x8b ? i->reg : other, from = i->opcode == 0x8b ? other : i->reg;
	if (to == V8_RBP && from == V8_RSP) {
		t->sp += 8;
		return V8_TRACE_FRAMELESS;
	}
	if (to == V8_RBP || (to == V8_RSP && from == V8_RBP))
		return V8_TRACE_FRAMED;
	if (i->opcode == 0x8b)
		bounded_at(t->registers, to) = v8_trace_operand(s, t);
	else
		v8_trace_set_operand(t, bounded_at(t->registers, from));
	return V8_TRACE_UNDECIDED;
}

/* Follows an instruction that may move the stack pointer or a return address. A change of the stack
 * pointer by a register is left out: it drops or adds arguments, and the return address ends up on
 * top again. */
__noinline int v8_trace_data(struct scratch *s, struct v8_trace *t)
{
	if (!s || !t)
		return V8_TRACE_UNDECIDED;
	const struct v8_instruction *i = &t->instruction;
	__u32 opcode = i->opcode;
	if ((opcode & ~7) == 0x50 || (opcode == 0xff && i->reg == 6)) { /* push */
		if (i->base == V8_RBP && !i->is_memory)
			return V8_TRACE_FRAMELESS;
		v8_trace_store(t, t->sp - 8, v8_trace_operand(s, t));
		t->sp -= 8;
	} else if (opcode == 0x68 || opcode == 0x6a) { /* push a constant */
		v8_trace_store(t, t->sp -= 8, 0);
	} else if ((opcode & ~7) == 0x58 || opcode == 0x8f) { /* pop */
		if (i->base == V8_RBP)
			return V8_TRACE_FRAMED;
		t->sp += 8;
		v8_trace_set_operand(t, v8_trace_load(s, t, t->sp - 8));
	} else if ((opcode == 0x89 || opcode == 0x8b) && i->rex & 8) {
		return v8_trace_move(s, t);
	} else if (opcode == 0x8d) { /* lea */
		if (i->base == V8_NO_BASE && !i->has_index)
			t->table_until = t->turn + 3;
		if (i->reg == V8_RSP && i->base == V8_RBP)
			return V8_TRACE_FRAMED;
		if (i->reg == V8_RSP && i->base == V8_RSP)
			t->sp += i->displacement;
	} else if ((opcode == 0x81 || opcode == 0x83) && i->base == V8_RSP && !i->is_memory) {
		if (i->reg == 4) /* The stack is aligned for a call to C. */
			return V8_TRACE_FRAMED;
		t->sp += i->reg == 0 ? i->immediate : i->reg == 5 ? -i->immediate : 0;
	}
	return opcode == 0xc9 ? V8_TRACE_FRAMED : V8_TRACE_UNDECIDED; /* leave */
}

/* Leaves a path that leads nowhere. */
SHARED_INLINE enum v8_trace_result v8_trace_turn_back(struct v8_trace *t)
{
	t->pc = t->other_pc;
	t->sp = t->other_sp;
	t->other_pc = 0;
	return V8_TRACE_UNDECIDED;
}

SHARED_INLINE void v8_trace_branch(struct v8_trace *t, __s64 distance)
{
	/* Going straight on may never leave a loop, so there the choice is left to chance. */
	bool is_taken = t->has_looped && distance > 0 && hash_word(t->turn, distance) >> 63;
	t->other_pc = t->pc + (is_taken ? 0 : distance);
	t->other_sp = t->sp;
	t->pc += is_taken ? distance : 0;
}

/* The write barrier is the one thing that code without a frame calls. That is done out of line, so
 * the call is followed by the restoring of registers and a jump back. */
SHARED_INLINE bool v8_may_follow_barrier(__u32 first, __u32 second)
{
	return first == 0xe9 || first == 0xeb || ((first == 0x41 ? second : first) & ~7) == 0x58;
}

/* Follows the instruction at t->pc. */
__noinline int v8_trace_instruction(struct scratch *s, struct v8_trace *t)
{
	if (!s || !t)
		return V8_TRACE_UNDECIDED;
	const struct v8_instruction *i = &t->instruction;
	if (!v8_trace_fetch(t) || i->opcode == 0xcc || i->opcode == 0x10b) /* int3, ud2 */
		return v8_trace_turn_back(t);
	__u32 opcode = i->opcode;
	t->pc += i->size;
	if (t->style != V8_TRACE_BUILTIN && i->is_memory && i->base == V8_RBP)
		return V8_TRACE_FRAMED;
	if (opcode == 0xc2 || opcode == 0xc3) /* ret */
		return V8_TRACE_FRAMELESS;
	if (opcode == 0xe8 || (opcode == 0xff && i->reg == 2)) /* call */
		return t->style == V8_TRACE_BUILTIN && opcode == 0xe8 &&
				       v8_may_follow_barrier(i->bytes[5], i->bytes[6])
			       ? V8_TRACE_UNDECIDED
			       : V8_TRACE_FRAMED;
	if (opcode == 0xff && i->reg == 4) { /* An indirect jump. */
		if (t->style == V8_TRACE_REGEXP)
			return V8_TRACE_FRAMED;
		return i->has_index || t->turn <= t->table_until ? v8_trace_turn_back(t)
								 : V8_TRACE_FRAMELESS;
	}
	if (opcode == 0xe9 || opcode == 0xeb) { /* jmp */
		t->pc += i->immediate;
		t->has_looped |= i->immediate < 0;
	} else if ((opcode & ~15) == 0x70 || (opcode & ~15) == 0x180) {
		v8_trace_branch(t, i->immediate);
	}
	return v8_trace_data(s, t);
}

LOOP_CALLBACK(v8_trace_next, __u32 turn, struct scratch **context)
{
	struct v8_trace *t = v8_trace_work(0);
	if (!t)
		return true;
	t->turn = turn + 1;
	t->result = v8_trace_instruction(*context, t);
	return t->result != V8_TRACE_UNDECIDED || !t->pc;
}

/* Follows the code from `pc`, with the walk's registers. Returns an enum v8_trace_result, and
 * leaves the rest in the workspace. A result of V8_TRACE_FRAMELESS comes with a true return
 * address. */
__noinline int v8_trace(struct scratch *s, __u64 pc, __u32 style)
{
	struct v8_trace *t = v8_trace_work(0);
	if (!s || !t)
		return V8_TRACE_UNDECIDED;
	const struct unwind_state *state = stepper_state(s);
	/* Each hex digit, from the lowest up, is the DWARF number of the next register. */
	const __u64 order = 0xfedcba9854673120;
	__u64 mask = state->known & UNWIND_INTERRUPTED ? ~0ULL : 0;
	for (int n = 0; n < 16; n++) {
		t->registers[n] = state->registers[order >> 4 * n & 15] & mask;
		t->stored[n].address = 0;
	}
	t->pc = pc;
	t->sp = state->registers[UNWIND_SP];
	t->style = style;
	t->block = 1;
	t->other_pc = t->table_until = t->has_looped = 0;
	bpf_loop(style == V8_TRACE_BUILTIN ? V8_TRACE_LONG : V8_TRACE_SHORT, v8_trace_next, &s, 0);
	if (t->result != V8_TRACE_FRAMELESS)
		return (int)t->result;
	t->return_address = v8_trace_load(s, t, t->sp);
	return v8_is_return_address(t->return_address) ? V8_TRACE_FRAMELESS : V8_TRACE_UNDECIDED;
}

/* Whether the code that a builtin returns to at that address may be without a frame. */
SHARED_INLINE bool v8_may_be_frameless_caller(__u64 return_address)
{
	__u64 bytes = runtime_read(return_address - 5);
	return (__u8)bytes == 0xe8 &&
	       v8_may_follow_barrier((__u8)(bytes >> 40), (__u8)(bytes >> 48));
}
