/* The registers of one frame, as far as the unwinder knows them. */
#pragma once

#include "bpf/shared/unwind_table.h"

#define UNWIND_MAX_FRAMES 1024
/* In `known`: the frame was interrupted, so its pc is not that of a call. */
#define UNWIND_INTERRUPTED (1ULL << 63)
/* In `known`: the walk has come through Go's scheduler. */
#define UNWIND_IN_SCHEDULER (1ULL << 62)
/* The value of `known` in a frame that was interrupted. */
#define UNWIND_ALL_KNOWN (~0ULL >> (64 - N_UNWIND_REGISTERS) | UNWIND_INTERRUPTED)

struct unwind_state {
	/* An address inside the frame's current instruction. It is exact in a frame that was
	 * interrupted, and the return address minus one in a caller. */
	__u64 pc;
	__u64 registers[N_UNWIND_REGISTERS];
	__u64 known; /* A bit for each register whose value is known, and the flags above. */
};

enum unwind_result {
	STEP_DONE, /* The state is now the caller's. */
	STEP_ROOT,
	STEP_NO_RULE,
	STEP_UNREADABLE,
	STEP_DECLINED, /* Only from a runtime's step: the frame is not one of its own. */
};

#define QUICK_WINDOW_SIZE 4096

/* A copy of the addresses from `start` to `end`, which lie in one page of the stack. Each word has
 * the same offset in `words` as in the page. */
struct quick_window {
	__u64 start, end;
	__u64 words[QUICK_WINDOW_SIZE / 8];
};
