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
	/* Of the call of the evaluation function before this one. */
	__u64 outer_cframe, outer_frame;
	bool has_met_outer;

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
PRIVATE __u64 python_threads[PYTHON_CACHED_THREADS];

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
