/* The state of the Python walk, and how it reads the process. Outside BPF, whoever includes this
 * has stand-ins for the helpers, the ring, seen_stacks and python_cached_thread(). */
#pragma once

#include "bpf/runtime/python/python_records.h"

#ifdef __bpf__
#include "bpf/maps.h"
#define PYTHON_CACHE_STORAGE
#define PYTHON_CACHED_CODES 16384
#else
#define PYTHON_CACHE_STORAGE static _Thread_local
#define PYTHON_CACHED_CODES 1
#endif

#define PYTHON_CACHED_THREADS 16384
#define PYTHON_COPY_BYTES 256
#define PYTHON_WINDOW_BYTES 1024
#define PYTHON_PAGE_BYTES 4096

struct python_scratch {
	struct python_stack_record record;
	struct python_frame frames[PYTHON_MAX_FRAMES];

	struct python_process process;
	__u64 salt; /* Of every id: ids hold for one process and one epoch. */
	__u64 interpreter, thread, thread_id, frame;
	__u64 code_type; /* The address of the type that this process's code objects have. */
	__u64 last_code, last_code_id, last_file, last_file_hash;
	/* Of the call of the evaluation function before this one. */
	__u64 outer_cframe, outer_frame;
	__u32 end;
	bool all_sent, has_met_outer;

	/* Where the string or bytes object that was looked at last keeps its contents. */
	struct python_span {
		__u64 address, size, width;
	} span, spans[N_PYTHON_TEXTS];

	/* Memory that holds the frame in hand, at `frame_at`, and perhaps its callers. */
	__u64 window_start, window_size, frame_at;
	/* A field may begin at any byte of these. */
	char window[PYTHON_WINDOW_BYTES + 8], code_copy[PYTHON_COPY_BYTES + 8];
	__u64 words[PYTHON_MAX_NAME_BYTES / 8];
};

#ifdef __bpf__
__u64 python_threads[PYTHON_CACHED_THREADS];

/* The address of a thread's state, by a hash of the thread. It is checked before each use. */
SHARED_INLINE __u64 *python_cached_thread(__u64 hash)
{
	return &bounded_at(python_threads, hash);
}
#endif

/* What python_code.h remembers of code objects. An entry is one word, since all CPUs write here. */
union python_memo {
	struct {
		__u32 texts_hash;
		__u16 tag, n_matches;
	};
	__u64 word;
};
PYTHON_CACHE_STORAGE __u64 python_memos[PYTHON_CACHED_CODES];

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
	size = bounded_modulo(size, PYTHON_COPY_BYTES);
	return bpf_probe_read_user(copy, size, (void *)address) == 0;
}

#define PYTHON_FIELD(type, copy, offset) \
	(*(const type *)&(copy)[bounded_modulo(offset, PYTHON_COPY_BYTES)])
#define PYTHON_FRAME_FIELD(type, p, offset) \
	(*(const type *)&(p)->window[bounded_modulo((p)->frame_at + (offset), PYTHON_WINDOW_BYTES)])

/* Ids share the table of our stack map. */
SHARED_INLINE __u64 python_id(const struct python_scratch *p, __u64 hash)
{
	return (hash & ~PYTHON_OWNER_MASK) | (p->salt & PYTHON_OWNER_MASK) | 1ULL << 63;
}

SHARED_INLINE bool python_was_sent(__u64 id)
{
	return bounded_at(seen_stacks, id) == id;
}

SHARED_INLINE void python_mark_sent(__u64 id)
{
	bounded_at(seen_stacks, id) = id;
}
