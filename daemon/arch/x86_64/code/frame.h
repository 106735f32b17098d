/* What is known about a function's stack frame just before one of its instructions. Inferring
 * unwind rules means computing this for every instruction. A "depth" is a distance in bytes below
 * the CFA; the stack pointer's depth is 8 when a function begins. */
#pragma once

#include "arch/instruction.h"
#include "bpf/shared/unwind_table.h"

#define DEPTH_UNKNOWN (-1)
#define DEPTH_AT_ENTRY 8

enum {
	KEPT_FP,
	KEPT_BX,
	N_KEPT
};

/* This struct must have no padding, since frames are compared and interned as bytes. */
struct frame {
	int32_t sp_depth, fp_depth;
	int32_t saved_depth[N_KEPT]; /* Where the caller's value of the register is saved. */
	int32_t ra_register;         /* NO_REGISTER while the return address is on the stack. */
	bool changed[N_KEPT];        /* The register no longer holds the caller's value. */
	bool after_syscall;
	bool is_root;
};

#define FRAME_AT_DEPTH(depth)                                          \
	((struct frame){.sp_depth = (depth),                           \
			.fp_depth = DEPTH_UNKNOWN,                     \
			.saved_depth = {DEPTH_UNKNOWN, DEPTH_UNKNOWN}, \
			.ra_register = NO_REGISTER})
#define FRAME_AT_ENTRY FRAME_AT_DEPTH(DEPTH_AT_ENTRY)
#define FRAME_OF_ROOT ((struct frame){.is_root = true})

/* Applies an instruction to the frame. Returns false if the caller can no longer be found. */
bool frame_advance(struct frame *f, const struct instruction *i);
/* Merges the frames of two paths that meet, keeping in *f what holds on both. Returns false and
 * changes nothing if they disagree about where the caller is. */
bool frame_join(struct frame *f, const struct frame *other);
/* Returns whether rbp is set up as a conventional frame pointer. */
bool frame_has_pointer(const struct frame *f);
struct unwind_rule frame_rule(const struct frame *f);
