/* The state of the Python walk, and how it reads the process. Outside BPF, whoever includes this
 * has stand-ins for the helpers, the ring and seen_stacks. */
#pragma once

#include "bpf/python_records.h"

#ifdef __bpf__
#include "bpf/maps.h"
#define PYTHON_CACHE_STORAGE
#else
#define PYTHON_CACHE_STORAGE static _Thread_local
#endif

#define PYTHON_CACHED_THREADS 1024
#define PYTHON_COPY_BYTES 256

struct python_scratch {
	struct python_stack_record record;
	struct python_frame frames[PYTHON_MAX_FRAMES];

	struct python_process process;
	__u64 salt; /* Of every id: ids hold for one process and one epoch. */
	__u64 interpreter, thread, thread_id, frame;
	__u64 code_type; /* The address of the type of code objects, once a frame has shown it. */
	__u64 last_code, last_code_id, last_file, last_file_hash;
	__u64 outer_cframe,
		outer_frame; /* Of the call of the evaluation function before this one. */
	__u32 end;
	bool all_sent, has_met_outer;

	/* Where the string or bytes object that was looked at last keeps its contents. */
	struct python_span {
		__u64 address, size, width;
	} span, spans[N_PYTHON_TEXTS];

	/* The start of the frame and of the code object in hand. A field may begin at any byte. */
	char frame_copy[PYTHON_COPY_BYTES + 8], code_copy[PYTHON_COPY_BYTES + 8];
	__u64 words[PYTHON_MAX_NAME_BYTES / 8];
};

/* The address of a thread's state, by a hash of the thread. It is checked before each use. */
PYTHON_CACHE_STORAGE __u64 python_threads[PYTHON_CACHED_THREADS];

/* 0 if it cannot be read. */
SHARED_INLINE __u64 python_read(__u64 address)
{
	__u64 word;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* Takes no more than `size`, since the page after an object may be absent. */
SHARED_INLINE bool python_copy(char *copy, __u64 address, __u64 size)
{
	return bpf_probe_read_user(copy, size % PYTHON_COPY_BYTES, (void *)address) == 0;
}

#define PYTHON_FIELD(type, copy, offset) (*(const type *)&(copy)[(__u8)(offset)])

/* Ids share the table of our stack map. */
SHARED_INLINE __u64 python_id(__u64 hash)
{
	return hash | 1ULL << 63;
}

SHARED_INLINE bool python_was_sent(__u64 id)
{
	return seen_stacks[id % SEEN_STACKS] == id;
}

SHARED_INLINE void python_mark_sent(__u64 id)
{
	seen_stacks[id % SEEN_STACKS] = id;
}
