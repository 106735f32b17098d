/* The state of the Python walk, and how it reads the process. Outside BPF, whoever includes this
 * defines python_cached_thread(). */
#pragma once

#include "bpf/runtime/beside_stack.h"
#include "bpf/runtime/python/python_records.h"

#ifdef __bpf__
#define PYTHON_CACHE_STORAGE PRIVATE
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
	struct beside_stack stack;

	struct python_process process;
	__u64 interpreter, thread, thread_id, frame;
	__u64 code_type; /* The address of the type that this process's code objects have. */
	__u64 last_code, last_code_id, last_file, last_file_hash;
	/* The C frame and the innermost Python frame of the previous call of the evaluation
	 * function. */
	__u64 outer_cframe, outer_frame;
	bool has_met_outer;

	/* Where the string or bytes object that was looked at last keeps its contents. */
	struct python_span {
		__u64 address, size, width;
	} span, spans[N_PYTHON_TEXTS];

	/* The window is a copy of process memory. It holds the current frame, at offset `frame_at`,
	 * and perhaps its callers. */
	__u64 window_start, window_size, frame_at;
	/* Each has 8 spare bytes, since to the verifier a field may begin at any byte. */
	char window[PYTHON_WINDOW_BYTES + 8], code_copy[PYTHON_COPY_BYTES + 8];
	__u64 words[PYTHON_MAX_NAME_BYTES / 8];
};

#ifdef __bpf__
PRIVATE __u64 python_threads[PYTHON_CACHED_THREADS];

/* Returns the cache entry for the address of a thread's state, given a hash of the thread. Entries
 * can collide or go stale, so the caller checks the address before each use. */
SHARED_INLINE __u64 *python_cached_thread(__u64 hash)
{
	return &bounded_at(python_threads, hash);
}
#endif

/* An entry in the cache of python_recall_texts(). It is a single word, since all CPUs write to the
 * cache without a lock. */
union python_memo {
	struct {
		__u32 texts_hash;
		__u16 tag, n_matches;
	};
	__u64 word;
};
PYTHON_CACHE_STORAGE __u64 python_memos[PYTHON_CACHED_CODES];

/* Copies the start of an object. Reads no more than `size`, since the next page may be absent. */
SHARED_INLINE bool python_copy(char *copy, __u64 address, __u64 size)
{
	size = bounded_modulo(size, PYTHON_COPY_BYTES);
	return bpf_probe_read_user(copy, size, (void *)address) == 0;
}

#define PYTHON_FIELD(type, copy, offset) \
	(*(const type *)&(copy)[bounded_modulo(offset, PYTHON_COPY_BYTES)])
#define PYTHON_FRAME_FIELD(type, p, offset) \
	(*(const type *)&(p)->window[bounded_modulo((p)->frame_at + (offset), PYTHON_WINDOW_BYTES)])
