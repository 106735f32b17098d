/* What the daemon shares with the program that counts calls. */
#pragma once

#include <linux/types.h>

#define CALLS_MAX_PROBES 64
#define CALLS_MAX_INTERPRETED 8192

/* Each has a cache line to itself. */
struct probe_hits {
	__u64 n;
	__u64 unused[7];
};

/* A link's cookie has the probe's number in its low half, and the process's id in its high half. */
#define CALLS_COOKIE_PID_SHIFT 32

/* A thread of the target, or one that is being traced. Its ids are 0 outside our pid namespace. */
struct call_task {
	__u32 pid, tid;
	__u64 exec_id, cpu_ns;
	__u64 n_code_pages; /* In its process's executable mappings. */
	char tracer_name[16];
	__u8 is_wanted, is_traced, is_asleep;
	__u8 unused[5];
};

/* How to read a hit of the probe that an interpreter passes at the start of every function. Its
 * arguments give the file and the name. The first line is found through the running thread's state,
 * by the offsets in the last row. */
struct entry_probe {
	__u64 thread_from_probe; /* Where the running thread's state is noted, less the probe. */
	__u16 runtime;           /* Its number. */
	__u16 file_register, name_register; /* Words of struct pt_regs. */
	__u16 thread_id, thread_frame, frame_code, code_first_line;
};

/* The key to a count. It lies on BPF's stack, which has 512 bytes. */
struct interpreted_callee {
	__u32 runtime, first_line;
	char name[108];
	char file[284];
};
