/* What the daemon shares with the program that counts calls. */
#pragma once

#include <linux/types.h>

#define CALLS_MAX_PROBES 64
#define CALLS_MAX_PYTHON_FUNCTIONS 8192

/* Each has a cache line to itself. */
struct probe_hits {
	__u64 n_own, n_others; /* By the target, and by any other process that runs the file. */
	__u64 unused[6];
};

/* How to read a hit of CPython's function__entry. Fields are as in struct python_layout. */
struct python_probe {
	__u64 thread_from_probe; /* Where the running thread's state is noted, less the probe. */
	__u16 file_register, name_register; /* Words of struct pt_regs. */
	__u16 thread_id, thread_frame, frame_code, code_first_line;
};

/* The key to a count. It lies on BPF's stack, which has 512 bytes. */
struct python_callee {
	__u32 first_line;
	char name[108];
	char file[288];
};
