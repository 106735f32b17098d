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
#define PYTHON_FILTER_WORDS 256
#define PYTHON_SOUGHT_WORDS 3

struct python_scratch {
	struct beside_stack stack;

	struct python_process process;
	__u64 interpreter, thread, thread_id, frame;
	/* The top of the thread's own native stack, and the part of the stack that it is using in
	 * which a state's mark may lie. */
	__u64 stack_top, stack_start, stack_end;
	__u64 outer_thread; /* The state from which the thread has entered `thread`, or 0. */
	__u64 mark;         /* That of `thread`, or 0 if it was not found. */
	bool is_inferred;   /* See RUNTIME_FRAME_INFERRED. */
	__u32 n_reads_left;
	/* What a search of all thread states has found so far. */
	struct python_findings {
		/* The two states whose marks are lowest in the stack. */
		struct python_placed {
			__u64 thread, mark;
		} inner, outer;
		__u64 by_id; /* A state that only its id speaks for. */
		__u32 n_on_stack, n_own_on_stack, n_by_id;
		__u32 n_since_first; /* How many states were passed after one on the stack. */
	} found;
	/* For 3.8 and 3.9: the words that are yet to be found in the native stack, and a Bloom
	 * filter of all its words. */
	__u64 sought[PYTHON_SOUGHT_WORDS], filter[PYTHON_FILTER_WORDS];
	bool has_filter, is_alone;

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
	__u64 head_size; /* How much of that object is in `words`. */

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

/* Makes the frame at p->frame available in p->window. A read costs about the same whatever its
 * size, and from 3.11 a frame usually lies just above its caller's. So once two frames are found
 * close together, the read also takes the memory below, where the next callers probably are. */
__noinline int python_read_frame(struct python_scratch *p)
{
	if (!p || p->frame % 8)
		return false;
	/* Whole words are read, so that each field is aligned in the window as it is in memory. */
	__u64 size = (p->process.layout.frame_size + 7) / 8 * 8, end = p->frame + size;
	if (p->frame >= p->window_start && end <= p->window_start + p->window_size) {
		p->frame_at = p->frame - p->window_start;
		return true;
	}
	if (p->window_start - p->frame < PYTHON_WINDOW_BYTES)
		size += p->frame % PYTHON_PAGE_BYTES;
	size = bounded_to(size, PYTHON_WINDOW_BYTES);
	bool read = bpf_probe_read_user(p->window, size, (void *)(end - size)) == 0;
	p->window_start = end - size;
	p->window_size = read ? size : 0;
	p->frame_at = p->frame - p->window_start;
	return read;
}

/* Returns whether the frame that was read last stands for a call from native code. */
SHARED_INLINE bool python_is_shim(const struct python_scratch *p)
{
	__u16 owner = p->process.layout.frame_owner;
	return owner && PYTHON_FRAME_FIELD(__u8, p, owner) >= PYTHON_FIRST_SHIM_OWNER;
}
