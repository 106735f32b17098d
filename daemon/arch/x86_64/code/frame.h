/* What is known about a function's stack frame just before one of its instructions. Inferring
 * unwind rules means computing this for every instruction.
 *
 * A "depth" is a distance in bytes below some base. At first the only base is the CFA, and the
 * stack pointer's depth is 8. When the stack pointer is aligned, or changed by any other amount
 * that is unknown, its new value becomes a second base, that of the "moved" frame. The caller can
 * still be found as long as a register, or a word of the moved frame, holds either an address in
 * the old frame or the distance between the two. */
#pragma once

#include "arch/instruction.h"
#include "bpf/shared/unwind_table.h"

#define DEPTH_AT_ENTRY 8

enum {
	KEPT_FP,
	KEPT_BX,
	N_KEPT
};

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_IN_FRAME, /* The CFA minus the depth. */
	VALUE_IN_MOVED, /* The base of the moved frame minus the depth. */
	VALUE_DISTANCE, /* The CFA minus the depth, minus the base of the moved frame. */
};

struct value {
	uint32_t kind : 2;
	int32_t depth : 30;
};

/* This struct must have no padding, since frames are compared and interned as bytes. */
struct frame {
	struct value registers[N_UNWIND_REGISTERS];
	struct value link_at, link; /* A word of the moved frame that leads back, and its value. */
	struct value saved_at[N_KEPT]; /* Where the caller's value of the register is saved. */
	int32_t ra_register;           /* NO_REGISTER while the return address is on the stack. */
	bool changed[N_KEPT];          /* The register no longer holds the caller's value. */
	bool after_syscall;
	bool is_root;
};

#define FRAME_AT_DEPTH(n) \
	((struct frame){.registers[UNWIND_SP] = {VALUE_IN_FRAME, (n)}, .ra_register = NO_REGISTER})
#define FRAME_AT_ENTRY FRAME_AT_DEPTH(DEPTH_AT_ENTRY)
/* Somewhere in a function that keeps a frame pointer. */
#define FRAME_BY_POINTER                                              \
	((struct frame){.registers[UNWIND_FP] = {VALUE_IN_FRAME, 16}, \
			.saved_at[KEPT_FP] = {VALUE_IN_FRAME, 16},    \
			.changed = {true, true},                      \
			.ra_register = NO_REGISTER})
#define FRAME_OF_ROOT ((struct frame){.is_root = true})

/* Returns the stack pointer's depth below the CFA, or -1 if that is unknown. */
static inline int32_t frame_depth(const struct frame *f)
{
	return f->registers[UNWIND_SP].kind == VALUE_IN_FRAME ? f->registers[UNWIND_SP].depth : -1;
}

/* Returns false if the instruction is sure to leave any frame as it is. Most do. */
static inline bool frame_may_change(const struct instruction *i)
{
	return i->written || i->n_stored;
}

/* Applies an instruction to the frame. Returns false if the caller can no longer be found. */
bool frame_advance(struct frame *f, const struct instruction *i);
/* Merges the frames of two paths that meet, keeping in *f what holds on both. Returns false and
 * changes nothing if they disagree about where the caller is. */
bool frame_join(struct frame *f, const struct frame *other);
/* Returns whether rbp is set up as a conventional frame pointer. */
bool frame_has_pointer(const struct frame *f);
/* Returns whether only a register that the ABI lets a callee change leads to the caller. */
bool frame_needs_scratch_register(const struct frame *f);
struct unwind_rule frame_rule(const struct frame *f);
/* The reverse of frame_rule(). Returns false unless the rule finds the CFA by the stack pointer, in
 * a frame that holds more than the return address. `rule` may be NULL. */
bool frame_from_rule(const struct unwind_rule *rule, struct frame *ret);
