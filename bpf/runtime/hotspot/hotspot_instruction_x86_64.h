/* Decodes one x86-64 instruction just far enough to know its length and what it does to the stack.
 *
 * The daemon has a full disassembler, but asking it costs a copy of the stack. HotSpot's assembler
 * moves the stack pointer in only a few ways, so this much is enough for its code. */
#pragma once

#include "bpf/shared/bounds.h"

/* Registers as instructions number them, which is not as DWARF does. */
enum x86_register {
	X86_AX,
	X86_CX,
	X86_DX,
	X86_BX,
	X86_SP,
	X86_BP,
	X86_DI = 7,
	X86_R10 = 10,
	X86_R11,
	X86_R13 = 13,
	X86_R15 = 15,
	X86_NONE,
};

enum x86_effect {
	X86_OTHER,
	X86_PUSH,     /* of `reg` */
	X86_POP,      /* into `reg` */
	X86_ADD_SP,   /* rsp += value */
	X86_LOSE_SP,  /* Any other arithmetic on rsp. */
	X86_MOVE,     /* reg = base + value */
	X86_LOAD,     /* reg = [base + value] */
	X86_STORE,    /* [base + value] = reg */
	X86_CONSTANT, /* reg = a 64-bit constant */
	X86_LEAVE,
	X86_RETURN,
	X86_CALL,
	X86_JUMP,          /* by `value`, from the end of the instruction */
	X86_BRANCH,        /* Likewise, on a condition. */
	X86_JUMP_INDIRECT, /* to `reg`, or through memory */
	X86_STOP,          /* It traps, or is not known. */
};

#define X86_WINDOW_BYTES 128

struct x86_decoder {
	__u8 bytes[X86_WINDOW_BYTES];
	__u64 at; /* The index of the next byte. */
	__u32 rex, map, opcode, has_short_operand;
	__u32 is_direct; /* The second operand is the register `base`, and not memory. */
	__u32 effect, reg, base;
	__s64 value;
};

SHARED_INLINE __u8 x86_take(struct x86_decoder *d)
{
	return bounded_at(d->bytes, d->at++);
}

/* Takes a signed number of 1 or 4 bytes. */
SHARED_INLINE __s64 x86_take_number(struct x86_decoder *d, bool is_long)
{
	if (!is_long)
		return (__s8)x86_take(d);
	__u32 number = 0;
	for (int i = 0; i < 4; i++)
		number |= (__u32)x86_take(d) << 8 * i;
	return (__s32)number;
}

/* Returns bit `opcode` of a set of 256, without a branch. */
SHARED_INLINE bool x86_is_in(__u32 opcode, __u64 from_00, __u64 from_40, __u64 from_80,
			     __u64 from_c0)
{
	__u64 odd = -(__u64)(opcode >> 6 & 1), high = -(__u64)(opcode >> 7 & 1);
	__u64 word = (((from_00 & ~odd) | (from_40 & odd)) & ~high) |
		     (((from_80 & ~odd) | (from_c0 & odd)) & high);
	return word >> opcode % 64 & 1;
}

/* Takes the prefixes and the opcode. `map` becomes 1 after 0f, 2 after 0f 38 and 3 after 0f 3a. */
__noinline int x86_take_opcode(struct x86_decoder *d)
{
	if (!d)
		return 0;
	__u8 byte = x86_take(d);
	d->rex = d->map = d->has_short_operand = 0;
	for (int i = 0;
	     i < 4 && x86_is_in(byte, 0x4040404000000000, 0xf000000000, 0, 0x000d000000000000);
	     i++) {
		d->has_short_operand |= byte == 0x66;
		byte = x86_take(d);
	}
	if ((byte & 0xf0) == 0x40) {
		d->rex = byte;
		byte = x86_take(d);
	}
	d->opcode = byte;
	if (byte == 0x0f) {
		d->map = 1;
		d->opcode = x86_take(d);
		if (d->opcode != 0x38 && d->opcode != 0x3a)
			return 0;
		d->map = d->opcode == 0x38 ? 2 : 3;
	} else if (byte == 0xc5) { /* VEX of two bytes */
		d->map = 1;
		d->at++;
	} else if (byte == 0xc4 || byte == 0x62) { /* VEX of three bytes, EVEX */
		d->map = x86_take(d) & 7;
		d->at += byte == 0x62 ? 2 : 1;
	} else {
		return 0;
	}
	d->opcode = x86_take(d);
	return 0;
}

/* Takes the ModRM byte and what follows from it. `base` is X86_NONE for any memory operand other
 * than a register plus a constant. */
__noinline int x86_take_operands(struct x86_decoder *d)
{
	if (!d)
		return 0;
	__u32 modrm = x86_take(d), mode = modrm >> 6, base = modrm & 7;
	bool has_index = false;
	d->reg = (modrm >> 3 & 7) | (d->rex & 4) << 1;
	d->is_direct = mode == 3;
	if (mode != 3 && base == X86_SP) {
		__u32 sib = x86_take(d);
		base = sib & 7;
		has_index = ((sib >> 3 & 7) | (d->rex & 2) << 2) != X86_SP;
	}
	bool has_no_base = mode == 0 && base == X86_BP;
	d->base = has_index || has_no_base ? X86_NONE : base | (d->rex & 1) << 3;
	if (mode == 1 || mode == 2 || has_no_base)
		d->value = x86_take_number(d, mode != 1);
	return 0;
}

/* Returns the size of the constant that ends the instruction. */
__noinline int x86_constant_size(const struct x86_decoder *d)
{
	if (!d)
		return 0;
	__u32 op = d->opcode, full = d->has_short_operand && !(d->rex & 8) ? 2 : 4;
	if (d->map > 1)
		return d->map == 3;
	if (d->map == 1)
		return (op & 0xf0) == 0x80
			       ? 4
			       : x86_is_in(op, 0, 0x000f000000000000, 0x0400101000000000, 0x74);
	if ((op & 0xfe) == 0xf6) /* Of this group, only `test` has one. */
		return d->reg % 8 > 1 ? 0 : op & 1 ? (int)full : 1;
	if ((op & 0xfc) == 0xa0 || ((op & 0xf8) == 0xb8 && d->rex & 8))
		return 8;
	if (x86_is_in(op, 0x2020202020202020, 0x0000030000000000, 0xff00020000000002,
		      0x0000030000000080))
		return (int)full;
	return x86_is_in(op, 0x1010101010101010, 0xffff0c0000000000, 0x00ff010000000009,
			 0x000008ff00002043);
}

/* Returns the effect of an instruction that has a ModRM byte and an opcode of one byte. */
SHARED_INLINE enum x86_effect x86_effect_with_operands(struct x86_decoder *d, __s64 constant)
{
	__u32 op = d->opcode, operation = d->reg % 8;
	if (op == 0xff || op == 0x8f) {
		d->reg = d->is_direct ? d->base : X86_NONE;
		return op == 0x8f       ? X86_POP
		       : operation == 2 ? X86_CALL
		       : operation == 4 ? X86_JUMP_INDIRECT
		       : operation == 6 ? X86_PUSH
					: X86_OTHER;
	}
	if (!(d->rex & 8))
		return X86_OTHER;
	if (op == 0x8d || op == 0x8b)
		return op == 0x8d || d->is_direct ? X86_MOVE : X86_LOAD;
	if (op == 0x89 && !d->is_direct)
		return X86_STORE;
	if (op == 0x89) {
		__u32 source = d->reg;
		d->reg = d->base;
		d->base = source;
		return X86_MOVE;
	}
	if (op == 0x03 || op == 0x23 || op == 0x2b)
		return d->reg == X86_SP ? X86_LOSE_SP : X86_OTHER;
	if ((op != 0x81 && op != 0x83) || !d->is_direct || d->base != X86_SP || operation == 7)
		return X86_OTHER;
	d->value = operation ? -constant : constant;
	return operation == 0 || operation == 5 ? X86_ADD_SP : X86_LOSE_SP;
}

SHARED_INLINE enum x86_effect x86_branch_by(struct x86_decoder *d, __s64 distance)
{
	d->value = distance;
	return X86_BRANCH;
}

SHARED_INLINE enum x86_effect x86_effect_without_operands(struct x86_decoder *d, __s64 constant)
{
	__u32 op = d->opcode;
	d->value = constant;
	if ((op & 0xf0) == 0x50 || (op & 0xf8) == 0xb8) {
		d->reg = op % 8 | (d->rex & 1) << 3;
		return op < 0x58 ? X86_PUSH : op < 0x60 ? X86_POP : X86_CONSTANT;
	}
	if ((op & 0xf0) == 0x70)
		return x86_branch_by(d, constant);
	switch (op) {
	case 0x68:
	case 0x6a:
	case 0x9c:
		return X86_PUSH;
	case 0x9d:
		return X86_POP;
	case 0xc3:
		return X86_RETURN;
	case 0xc9:
		return X86_LEAVE;
	case 0xe8:
		return X86_CALL;
	case 0xe9:
	case 0xeb:
		return X86_JUMP;
	case 0xc2:
	case 0xcc:
	case 0xd5: /* APX's prefix */
	case 0xf4:
		return X86_STOP;
	default:
		return X86_OTHER;
	}
}

/* Decodes the instruction at d->at, and moves d->at past it. */
SHARED_INLINE void x86_decode(struct x86_decoder *d)
{
	d->reg = d->base = X86_NONE;
	d->value = 0;
	x86_take_opcode(d);
	__u32 op = d->opcode;
	bool has_operands =
		d->map > 1 || (d->map ? !x86_is_in(op, 0x0002000000000820, 0x0080000000000000,
						   0x40000ffff, 0xff00)
				      : x86_is_in(op, 0x0f0f0f0f0f0f0f0f, 0x00000a0800000000,
						  0xffff, 0xc0c00000ff0f00c3));
	if (has_operands)
		x86_take_operands(d);
	__u64 size = (__u32)x86_constant_size(d), end = d->at + size;
	__s64 constant = x86_take_number(d, size != 1);
	d->at = end;
	if (d->map == 1 && (op & 0xf0) == 0x80)
		d->effect = x86_branch_by(d, constant);
	else if (d->map) /* 0f 0b and 0f ff are meant to trap. */
		d->effect = d->map == 1 && (op == 0x0b || op == 0xff) ? X86_STOP : X86_OTHER;
	else if (has_operands)
		d->effect = x86_effect_with_operands(d, constant);
	else
		d->effect = x86_effect_without_operands(d, constant);
}
