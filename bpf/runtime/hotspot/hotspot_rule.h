/* What the step (hotspot_step.h) and the code for one processor tell each other:
 * the blob that a pc is in, and the rule that leads from that pc to the caller. */
#pragma once

#include <linux/types.h>

enum hotspot_blob_kind {
	HOTSPOT_IN_METHOD, /* A compiled method, or the wrapper of a native one. */
	HOTSPOT_IN_INTERPRETER,
	/* Moves arguments between the interpreter's and the compilers' conventions. */
	HOTSPOT_IN_ADAPTER,
	HOTSPOT_IN_DISPATCH, /* Only picks a method and jumps to it. */
	HOTSPOT_IN_DEOPTIMIZER,
	HOTSPOT_IN_THAW,    /* Copies a virtual thread's frames back from the heap. */
	HOTSPOT_IN_CATCHER, /* Finds the handler for an exception that has reached a C2 method. */
	HOTSPOT_IN_STUB,
};

struct hotspot_blob {
	__u64 block, end;     /* The block of the code heap that holds it. */
	__u64 address, name;  /* Of the CodeBlob, and of its name. */
	__u64 frame_complete; /* The end of the prologue. */
	__u32 frame_bytes;    /* Includes the return address. */
	__u32 kind;
};

enum hotspot_way {
	HOTSPOT_NO_WAY,
	/* The caller's registers are where the rest of the rule says. */
	HOTSPOT_BY_PLACES,
	/* Likewise, and the interpreter is about to build a frame for a method. */
	HOTSPOT_ENTERING,
	/* Likewise, and the code has no frame to show. */
	HOTSPOT_PASSING,
	/* An intrinsic has moved the stack pointer of a whole frame. The frame's own is in
	 * sp_register, or at return_at, and the other offsets count from that. */
	HOTSPOT_DISPLACED,
	HOTSPOT_BY_POINTER,
	/* Likewise, if that leads to a call of this blob. The instructions left it open. */
	HOTSPOT_BY_LIKELY_POINTER,
	HOTSPOT_INTERPRETED,
	/* The callers are frames of a virtual thread that are on the heap. */
	HOTSPOT_FROZEN,
};

#define HOTSPOT_PAGE_BYTES 4096
#define HOTSPOT_ON_STACK 0xff
#define HOTSPOT_NOT_SAVED (-1)

/* Offsets are from the stack pointer. Registers are numbered as in struct unwind_state. The ways by
 * the frame pointer use only `return_at`, for what lies between that and the return address. */
struct hotspot_rule {
	__s32 return_at; /* Where the return address is, if it is on the stack. */
	__s32 fp_at;     /* Where the caller's frame pointer is, or HOTSPOT_NOT_SAVED. */
	__s32 caller_sp; /* Used if sp_register is HOTSPOT_ON_STACK. */
	__u8 way;
	__u8 return_register, sp_register; /* Or HOTSPOT_ON_STACK. */
	__u8 kind;                         /* The blob's. */
};
