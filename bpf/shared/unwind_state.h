/* The registers of one frame, as far as the unwinder knows them. */
#pragma once

#include "bpf/shared/unwind_table.h"

#define UNWIND_MAX_FRAMES 1024
#define UNWIND_ALL_KNOWN (~0ULL >> (64 - N_UNWIND_REGISTERS))

struct unwind_state {
	/* An address inside the frame's current instruction. It is exact in a frame that was
	 * interrupted, and the return address minus one in a caller. */
	__u64 pc;
	__u64 registers[N_UNWIND_REGISTERS];
	__u64 known; /* A bit for each register whose value is known. */
};

#define QUICK_WINDOW_SIZE 4096

/* A copy of the addresses from `start` to `end`, which lie in one page of the stack. Each word has
 * the same offset in `words` as in the page. */
struct quick_window {
	__u64 start, end;
	__u64 words[QUICK_WINDOW_SIZE / 8];
};
