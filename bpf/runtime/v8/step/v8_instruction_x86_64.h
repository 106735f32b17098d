/* Splits the instructions that V8 generates into their fields. */
#pragma once

#include "bpf/shared/bounds.h"

/* The numbers that instructions give to these registers, and one for an operand that has none. */
#define V8_RSP 4
#define V8_RBP 5
#define V8_NO_BASE 16

struct v8_instruction {
	__s64 immediate, displacement;
	__u32 size;
	__u32 opcode; /* 0x100 is added after 0f, 0x200 after 0f 38, and 0x300 after 0f 3a. */
	__u8 rex, has_short_operand;
	/* The operands. The second is the register `base`, or else memory at an offset from it. */
	__u8 reg, base, is_memory, has_index;
	__u8 bytes[32]; /* The input, which begins with the instruction. */
};

#define v8_byte(i, at) bounded_at((i)->bytes, at)

/* Whether bit `opcode` is set among 256. */
SHARED_INLINE bool v8_is_among(__u32 opcode, __u64 from_00, __u64 from_40, __u64 from_80,
			       __u64 from_c0)
{
	__u64 bits = opcode & 0x80 ? (opcode & 0x40 ? from_c0 : from_80)
				   : (opcode & 0x40 ? from_40 : from_00);
	return bits >> (opcode & 63) & 1;
}

/* Takes the next `size` bytes as a signed number, of which at most 32 bits are kept. */
SHARED_INLINE __s64 v8_take_number(struct v8_instruction *i, __u32 size)
{
	__u32 at = i->size;
	i->size += size;
	if (size < 4)
		return size ? (__s8)v8_byte(i, at) : 0;
	return (__s32)(v8_byte(i, at) | v8_byte(i, at + 1) << 8 | v8_byte(i, at + 2) << 16 |
		       (__u32)v8_byte(i, at + 3) << 24);
}

__noinline int v8_take_opcode(struct v8_instruction *i)
{
	if (!i)
		return 0;
	__u32 at = 0, byte = i->bytes[0], map = 0;
	i->has_short_operand = byte == 0x66;
	for (; at < 4 && (byte == 0x66 || byte == 0x2e || byte == 0x3e || (byte & 0xfc) == 0xf0);)
		byte = v8_byte(i, ++at);
	i->rex = (byte & 0xf0) == 0x40 ? byte : 0;
	at += i->rex != 0;
	byte = v8_byte(i, at);
	__u32 second = v8_byte(i, at + 1);
	if (byte == 0x0f) {
		map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
		at += map == 1 ? 1 : 2;
	} else if (byte == 0xc4 || byte == 0xc5) {
		/* The prefixes of AVX. With REX.B set, the base is never taken for rsp or rbp. */
		map = byte == 0xc5 ? 1 : second & 3;
		i->rex = byte == 0xc4 && !(second & 0x20);
		at += byte == 0xc5 ? 2 : 3;
	}
	i->opcode = map << 8 | v8_byte(i, at);
	i->size = at + 1;
	return 0;
}

SHARED_INLINE bool v8_has_operands(__u32 opcode)
{
	if (opcode < 0x100)
		return v8_is_among(opcode, 0x0f0f0f0f0f0f0f0f, 0x00000a0800000000, 0xffff,
				   0xc0c00000ff0f00c3);
	return opcode >= 0x200 ||
	       !v8_is_among(opcode, 0x0002000000000820, 0x0080000000000000, 0x40000ffff, 0xff00);
}

__noinline int v8_take_operands(struct v8_instruction *i)
{
	if (!i)
		return 0;
	i->reg = i->is_memory = i->has_index = 0;
	i->base = (i->opcode & 7) | (i->rex & 1) << 3; /* As in push and pop. */
	if (!v8_has_operands(i->opcode))
		return 0;
	__u32 modrm = v8_byte(i, i->size++), mode = modrm >> 6, base = modrm & 7;
	i->reg = (modrm >> 3 & 7) | (i->rex & 4) << 1;
	i->is_memory = mode != 3;
	if (mode != 3 && base == V8_RSP) {
		__u32 sib = v8_byte(i, i->size++);
		base = sib & 7;
		i->has_index = ((sib >> 3 & 7) | (i->rex & 2) << 2) != V8_RSP;
	}
	bool has_no_base = mode == 0 && base == V8_RBP;
	i->base = has_no_base ? V8_NO_BASE : base | (i->rex & 1) << 3;
	i->displacement = v8_take_number(i, has_no_base || mode == 2 ? 4 : mode == 1);
	return 0;
}

__noinline int v8_immediate_size(const struct v8_instruction *i)
{
	if (!i)
		return 0;
	__u32 opcode = i->opcode, full = i->has_short_operand ? 2 : 4;
	if (opcode >= 0x200)
		return opcode >= 0x300;
	if (opcode >= 0x100)
		return (opcode & 0xf0) == 0x80 ? 4
					       : v8_is_among(opcode, 0, 0x000f000000000000,
							     0x0400101000000000, 0x74);
	if (opcode == 0xf6 || opcode == 0xf7) /* Of this group only `test` has one. */
		return (i->reg & 7) > 1 ? 0 : opcode == 0xf6 ? 1 : (int)full;
	if ((opcode & 0xfc) == 0xa0 || ((opcode & 0xf8) == 0xb8 && i->rex & 8))
		return 8;
	if (v8_is_among(opcode, 0x2020202020202020, 0x0000030000000000, 0xff00020000000002,
			0x0000030000000080))
		return (int)full;
	return v8_is_among(opcode, 0x1010101010101010, 0xffff0c0000000000, 0x00ff010000000009,
			   0x000008ff00002043);
}

/* Fills in the fields from i->bytes. */
SHARED_INLINE void v8_decode_instruction(struct v8_instruction *i)
{
	v8_take_opcode(i);
	v8_take_operands(i);
	i->immediate = v8_take_number(i, v8_immediate_size(i));
}
