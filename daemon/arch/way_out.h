/* Finds how a frame is left, by following the instructions from a pc to a return. This is for code
 * that has no file, where nothing says where a function begins. The code is hostile, and the work
 * is bounded. Each processor implements this in its code/ folder. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/shared/generated_rules.h"
#include "bpf/shared/unwind_state.h"

/* Copies up to `size` bytes of the program, and returns how many could be had. */
typedef size_t code_read_fn(void *context, uint64_t address, void *buffer, size_t size);

struct way_exit {
	enum {
		WAY_UNKNOWN,
		WAY_BY_RULE,
		WAY_BY_POINTER, /* The code keeps its frame at the frame pointer. */
		/* No path returns, but one jumps to a computed address. `rule` holds if that is a
		 * tail call. */
		WAY_BY_JUMP,
	} kind;
	struct unwind_rule rule;
	uint64_t witness;  /* An address in the instruction that gives the rule its frame size. */
	bool uses_pointer; /* On its way, the code uses data just below the frame pointer. */
};

#define WAY_BLOCKS 256

struct way_out {
	struct way_exit exit;
	/* Of the instructions that were reached, the one farthest from the pc. */
	uint64_t farthest;
	/* For each block of code from `first_block` on, a bit for each pc that is surely in this
	 * frame and has the same stack pointer, or the same frame pointer. The pc of a call is
	 * among them. */
	uint64_t first_block;
	uint32_t same_sp[WAY_BLOCKS], same_fp[WAY_BLOCKS];
};

void way_out_find(code_read_fn *read, void *context, const struct unwind_state *state,
		  struct way_out *ret);

/* What lies just before a supposed return address. */
enum call_kind {
	CALL_ABSENT,
	CALL_CLOSED,  /* A call of a function that never goes on to a computed address. */
	CALL_UNCLEAR, /* A call whose callee is not known, or cannot be followed to its end. */
	CALL_OPEN,    /* A call of a function that may jump to a computed address. */
};

/* Returns whether a call ends at the address. *ret_target is its destination, or 0 if that is
 * computed. */
bool way_out_call_ends_at(code_read_fn *read, void *context, uint64_t address,
			  uint64_t *ret_target);
/* Tells where a call of the function at `target` may have led. */
enum call_kind way_out_of_callee(code_read_fn *read, void *context, uint64_t target);
