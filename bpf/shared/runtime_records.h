/* What the daemon tells a runtime's walker about a process, and what the walker sends back.
 *
 * A frame consists of a piece of the runtime's code, such as a function, and a place in it. A
 * walker gives each piece of code an id, and sends its description, with names and lines, when it
 * first meets it. So the frames keep their names even if the code is freed or the process exits a
 * moment later. The daemon keeps the descriptions for an epoch (daemon/base/epoch_cache.h), in
 * daemon/runtime/common/code_catalog.h, and every id is a hash that includes the epoch. */
#pragma once

#include <linux/types.h>

#define MAX_RUNTIMES 16
#define RUNTIME_MAX_FRAMES 1536

/* The two ways in which a runtime's frames are found. A process may have one walker of each. */
enum walker_style {
	/* The runtime keeps a stack of its own, which is walked after the native one. */
	WALKER_BESIDE,
	/* Its frames lie on the native stack, so the native walk asks it about each step. */
	WALKER_STEPS,
	N_WALKER_STYLES,
};

/* The key of the `described` map, whose values are struct runtime_entry. */
struct runtime_key {
	__u64 exec_id;
	__u32 style;
	/* The entry is that of one of the process's forked children, and is meant for the others.
	 */
	__u32 is_for_children;
};

struct runtime_entry {
	__u64 runtime;         /* Its number in the list of runtimes. */
	__u64 description[47]; /* Describes the process, in a struct that the runtime defines. */
};

/* Every id has this bit set, and no address of user code does. In a stack from a WALKER_STEPS
 * walker, a runtime's frame takes two words: a place, and then the id of the code. The bit is how
 * the daemon tells such a pair from two addresses. */
#define RUNTIME_ID_BIT (1ULL << 63)
/* This id needs no record. Its place is the number of one of the runtime's labels, which names the
 * address before it unless something else does. */
#define RUNTIME_LABEL_ID (RUNTIME_ID_BIT | 1)
/* These bits of an id are a hash of the process, so that the daemon can share its memory fairly. */
#define RUNTIME_N_OWNERS 256
#define RUNTIME_OWNER_SHIFT 55
#define RUNTIME_OWNER_MASK ((RUNTIME_N_OWNERS - 1ULL) << RUNTIME_OWNER_SHIFT)

/* The header of the description of a piece of code. Each runtime defines what follows it. */
struct runtime_code_record {
	__u32 type;
	__u32 runtime;
	__u64 id;
};

/* What a WALKER_STEPS walker knows while it walks one stack (bpf/runtime/stepper.h). */
struct stepping {
	__u64 salt, thread_pointer, thread_id;
	__u16 is_late, is_waiting;
	__u32 is_full;
	__u64 own[8];
};

/* The rest of this file is for WALKER_BESIDE walkers. Each distinct stack is sent once, and a
 * sample carries only its id. */

enum runtime_end {
	RUNTIME_NOT_WALKED, /* BPF does not know the process as one that has such a stack. */
	RUNTIME_WHOLE,
	RUNTIME_UNREADABLE,
	RUNTIME_TOO_DEEP,
};

struct runtime_ref {
	__u64 stack; /* 0 if the thread has no frames. */
	/* The leaf's place. It changes all the time, so the stack's id leaves it out. */
	__s32 place;
	__u32 end;
};

/* The evaluator is the native function that runs the runtime's code. */
enum runtime_frame_flags {
	RUNTIME_FRAME_ENTRY = 1 << 0, /* The outermost frame of one call of the evaluator. */
	/* Stands for a call of the evaluator that has no frame now. */
	RUNTIME_FRAME_SHIM = 1 << 1,
	/* In the leaf: the walker has no proof that these frames are the sampled thread's, so they
	 * count only if its native stack may have a call of the evaluator. */
	RUNTIME_FRAME_INFERRED = 1 << 2,
	/* The bottom of a coroutine. Its callers were running on another native stack. */
	RUNTIME_FRAME_SWITCH = 1 << 3,
};

struct runtime_frame {
	__u64 code;  /* An id; 0 in a shim. */
	__s32 place; /* Such as the offset of an instruction. Only the runtime reads it. */
	__u32 flags;
};

/* Followed by the frames, leaf first. */
struct runtime_stack_record {
	__u32 type;
	__u32 n_frames;
	__u64 id;
};
