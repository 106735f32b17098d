/* An instruction of this processor, reduced to what it does to the stack and to the flow of
 * control. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_REGISTER (-1)

struct segments;

enum operation {
	OP_OTHER,
	OP_NOP,
	OP_PUSH,  /* Of `from`, if it is a register. */
	OP_POP,   /* Into `to`, likewise. */
	OP_COPY,  /* to = from + amount */
	OP_STORE, /* *(to + amount) = from */
	OP_LOAD,  /* to = *(from + amount) */
	OP_CLEAR, /* to = 0 */
	OP_LEAVE,
	OP_SYSCALL,
	OP_CALL,
	OP_BRANCH,
	OP_JUMP,
	OP_RETURN,
	OP_TRAP,
};

struct instruction {
	enum operation operation;
	uint8_t length;
	int to, from;     /* Whole 64-bit registers as enum unwind_register, or NO_REGISTER. */
	uint32_t written; /* A bit for each register of which any part may change. */
	int64_t amount;
	uint64_t target;   /* Of a direct call, branch or jump; else 0. */
	uint64_t pointer;  /* A constant put in a register, which may be an address; else 0. */
	bool reads_global; /* Its first operand is in memory at a fixed address. */
	bool is_padding;   /* Of the kind that fills the room between functions. */
};

/* False if the bytes from `address` up to `limit` begin with no instruction. */
bool instruction_decode(const struct segments *segments, uint64_t address, uint64_t limit,
			struct instruction *ret);
/* Whether the stack pointer gets a value that is no fixed distance from its last. */
bool instruction_switches_stack(const struct instruction *i);
/* Whether the byte is a zero: those lie between sections, and begin no function. */
bool instruction_is_filler(const struct segments *segments, uint64_t address);
/* The address after any padding at `address`. */
uint64_t instruction_skip_padding(const struct segments *segments, uint64_t address,
				  uint64_t limit);
