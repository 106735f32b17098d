/* What the daemon shares with the program that counts calls. */
#pragma once

#include <linux/types.h>

#define CALLS_MAX_PROBES 64
#define CALLS_MAX_INTERPRETED 8192

/* The hit count of one probe, padded to fill a cache line. */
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

/* Tells BPF how to read a hit of the static probe that an interpreter passes at the start of every
 * function. The probe's arguments give the function's file and name. Its first line is found from
 * the running thread's state, by following the four offsets at the end of this struct. */
struct entry_probe {
	/* The address of the pointer to the running thread's state, minus the probe's address. */
	__u64 thread_from_probe;
	__u16 runtime;                      /* The runtime's number. */
	__u16 file_register, name_register; /* Indexes of words in struct pt_regs. */
	__u16 thread_id, thread_frame, frame_code, code_first_line;
};

/* The key of an interpreted function's call count. It must fit on BPF's stack of 512 bytes. */
struct interpreted_callee {
	__u32 runtime, first_line;
	char name[108];
	char file[284];
};
