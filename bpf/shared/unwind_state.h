/* The registers of one frame, as far as the unwinder knows them. */
#pragma once

#include "bpf/shared/unwind_table.h"

#define UNWIND_MAX_FRAMES 1024
#define UNWIND_ALL_KNOWN (~0ULL >> (64 - N_UNWIND_REGISTERS))

struct unwind_state {
	/* Inside the frame's current instruction: exact where the thread was interrupted, and the
	 * return address less one in a caller. */
	__u64 pc;
	__u64 registers[N_UNWIND_REGISTERS];
	__u64 known; /* A bit per register. */
};

#define QUICK_WINDOW_SIZE 4096

/* The part of one page of the stack that has been read. The words are where they are in the page.
 */
struct quick_window {
	__u64 start, end;
	__u64 words[QUICK_WINDOW_SIZE / 8];
};
