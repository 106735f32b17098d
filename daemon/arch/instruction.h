/* Decodes a machine instruction into what the analyses need: its effect on the stack, on registers
 * and on control flow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_REGISTER (-1)

struct segments;

enum operation {
	OP_OTHER,
	OP_NOP,
	OP_PUSH,     /* Pushes `from`, which is NO_REGISTER for any other operand. */
	OP_POP,      /* Pops into `to`, which is NO_REGISTER for any other operand. */
	OP_COPY,     /* to = from + amount */
	OP_STORE,    /* *(to + amount) = from */
	OP_LOAD,     /* to = *(from + amount) */
	OP_CLEAR,    /* to = 0 */
	OP_ADD,      /* to += from */
	OP_SUBTRACT, /* to -= from */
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
	uint64_t target;   /* The destination of a direct call, branch or jump; otherwise 0. */
	uint64_t pointer;  /* A constant put in a register, which may be an address; else 0. */
	uint64_t global;   /* The fixed address of an operand in memory, or 0. */
	uint64_t constant; /* An operand that is a number, or 0. */
	/* If read_base is a register, an operand that is read lies at read_offset from it. */
	int read_base;
	int32_t read_offset;
	bool reads_global; /* Its first operand is in memory at a fixed address. */
	bool is_padding;   /* It is of a kind that fills the space between functions. */
	/* If n_stored is not 0, an operand names that many bytes at stored_base + stored_offset,
	 * and they may change. */
	uint8_t n_stored;
	int8_t stored_base;
	int32_t stored_offset;
};

/* Decodes the instruction at `address`. Returns false if no valid instruction starts there and ends
 * by `limit`. */
bool instruction_decode(const struct segments *segments, uint64_t address, uint64_t limit,
			struct instruction *ret);
/* Returns whether the instruction sets the stack pointer other than by adding a constant to it. */
bool instruction_switches_stack(const struct instruction *i);
/* Returns whether the byte at `address` is zero. Zeros fill the space between sections, and no
 * function begins with one. */
bool instruction_is_filler(const struct segments *segments, uint64_t address);
