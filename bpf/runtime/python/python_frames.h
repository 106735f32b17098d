/* Finds a thread's CPython frames and walks them.
 *
 * CPython keeps a list of interpreters, each with a list of thread states, and a thread state leads
 * to the thread's innermost frame. The sampled thread's state is the one that holds its
 * pthread_self() value. Searching the lists takes several reads per thread, so the address of each
 * state is cached, and checked again before every use.
 *
 * The daemon also compiles this file, for threads that are waiting, so it must not use kernel
 * tasks. Linux 6.1 allows BPF calls to nest 8 deep, and the calls here reach 6. */
#pragma once

#include "bpf/runtime/python/python_code.h"

#define PYTHON_MAX_THREADS 16384
#define PYTHON_PROLOGUE_BYTES 512

SHARED_INLINE __u64 *python_state_of(const struct python_scratch *p, __u64 thread_id)
{
	return python_cached_thread(hash_word(p->stack.salt, thread_id));
}

/* Returns whether p->thread is the sampled thread's state and is running Python code. If so, leaves
 * its innermost frame in p->frame. */
SHARED_INLINE bool python_take_thread(struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	if (!p->thread || runtime_read(p->thread + l->thread_id) != p->thread_id)
		return false;
	if (l->thread_cframe) {
		__u64 cframe = runtime_read(p->thread + l->thread_cframe);
		p->outer_cframe = runtime_read(cframe + l->cframe_previous);
		p->frame = p->outer_cframe ? runtime_read(cframe + l->thread_frame) : 0;
		return p->outer_cframe;
	}
	p->frame = runtime_read(p->thread + l->thread_frame);
	/* From 3.15, an idle thread state has a single shim frame. */
	if (l->frame_owner && !runtime_read(p->frame + l->frame_previous))
		p->frame = 0;
	return p->frame;
}

/* One step of the search for the sampled thread's state. CPython's "current" state is that of
 * whichever thread holds the GIL, so it is of no use here. A thread may also have idle states,
 * which are skipped: one that it made for a new thread, or one in another interpreter. The states
 * of other threads are cached on the way; otherwise finding each of n threads would take n
 * searches. */
LOOP_CALLBACK(python_try_next_thread, __u32 unused, struct python_scratch **context)
{
	struct python_scratch *p = *context;
	const struct python_layout *l = &p->process.layout;
	if (p->thread) {
		__u64 thread_id = runtime_read(p->thread + l->thread_id);
		if (thread_id != p->thread_id)
			*python_state_of(p, thread_id) = p->thread;
		else if (python_take_thread(p))
			return true;
		p->thread = runtime_read(p->thread + l->thread_next);
		return false;
	}
	if (!p->interpreter)
		return true;
	p->thread = runtime_read(p->interpreter + l->interpreter_threads);
	p->interpreter = runtime_read(p->interpreter + l->interpreter_next);
	return false;
}

/* Returns whether p->thread is still linked into its list. A freed state may still hold the
 * thread's id, and a new thread often gets the same id. */
SHARED_INLINE bool python_is_listed(const struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	__u64 previous = runtime_read(p->thread + PYTHON_THREAD_PREVIOUS);
	return p->thread == runtime_read(previous ? previous + l->thread_next
						  : p->interpreter + l->interpreter_threads);
}

/* Tries the cached address of the thread's state, and returns whether it is still right. Leaves the
 * innermost frame, or 0, in p->frame. */
__noinline int python_find_frame_quickly(struct python_scratch *p)
{
	if (!p)
		return false;
	const struct python_layout *l = &p->process.layout;
	p->interpreter = runtime_read(p->process.runtime + l->runtime_interpreters);
	/* With several interpreters, the thread may have entered another one since it was
	 * cached. */
	bool is_alone = p->interpreter && !runtime_read(p->interpreter + l->interpreter_next);
	p->thread = *python_state_of(p, p->thread_id);
	p->frame = p->outer_cframe = 0;
	return is_alone && p->thread && python_is_listed(p) && python_take_thread(p);
}

/* Searches all thread states. To be called when python_find_frame_quickly() has failed. */
__noinline int python_search_frame(struct python_scratch *p)
{
	if (!p)
		return 0;
	p->thread = 0;
	bpf_loop(PYTHON_MAX_THREADS, python_try_next_thread, &p, 0);
	*python_state_of(p, p->thread_id) = p->thread;
	return 0;
}

/* Returns the offset in bytes of the current frame's instruction within its bytecode. */
SHARED_INLINE __s32 python_instruction(const struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	if (l->instruction_unit)
		return PYTHON_FRAME_FIELD(__s32, p, l->frame_instruction) * l->instruction_unit;
	__u64 bytecode = p->last_code + l->code_bytecode;
	__u64 copy = l->frame_copy ? PYTHON_FRAME_FIELD(__u32, p, l->frame_copy) : 0;
	if (copy)
		bytecode = runtime_read(PYTHON_FIELD(__u64, p->code_copy, l->code_copies) +
					PYTHON_COPIES_ENTRIES + copy * 8);
	return PYTHON_FRAME_FIELD(__u64, p, l->frame_instruction) - bytecode;
}

/* Makes the frame at p->frame available in p->window. A read costs about the same whatever its
 * size, and from 3.11 a frame usually lies just above its caller's. So once two frames are found
 * close together, the read also takes the memory below, where the next callers probably are. */
__noinline int python_read_frame(struct python_scratch *p)
{
	if (!p)
		return false;
	__u64 end = p->frame + p->process.layout.frame_size, size = end - p->frame;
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

/* Takes the frame at p->frame and goes on to its caller. Returns false at the end. */
__noinline int python_step(struct python_scratch *p)
{
	if (!p)
		return false;
	const struct python_layout *l = &p->process.layout;
	p->has_met_outer |= p->frame == p->outer_frame;
	p->stack.end = p->frame ? RUNTIME_UNREADABLE : RUNTIME_WHOLE;
	if (!p->frame || !python_read_frame(p))
		return false;
	p->frame = PYTHON_FRAME_FIELD(__u64, p, l->frame_previous);

	struct runtime_frame frame = {.flags = RUNTIME_FRAME_ENTRY | RUNTIME_FRAME_SHIM};
	if (l->frame_owner &&
	    PYTHON_FRAME_FIELD(__u8, p, l->frame_owner) >= PYTHON_FIRST_SHIM_OWNER) {
		struct runtime_frame *callee =
			beside_frame(&p->stack, p->stack.record.n_frames - 1);
		if (callee && !(callee->flags & RUNTIME_FRAME_ENTRY)) {
			callee->flags |= RUNTIME_FRAME_ENTRY;
			return true;
		}
		if (!p->frame)
			return true; /* This is the thread's own outermost shim. */
	} else {
		python_take_code(p, PYTHON_FRAME_FIELD(__u64, p, l->frame_code) &
					    ~PYTHON_POINTER_TAGS);
		/* Without a code object this is not a frame, so its link cannot be followed. */
		if (!p->last_code_id)
			return false;
		bool is_entry = l->frame_is_entry ? PYTHON_FRAME_FIELD(__u8, p, l->frame_is_entry)
						  : !l->frame_owner;
		frame = (struct runtime_frame){p->last_code_id, python_instruction(p),
					       is_entry ? RUNTIME_FRAME_ENTRY : 0};
	}

	return beside_add(&p->stack, frame);
}

LOOP_CALLBACK(python_next_frame, __u32 unused, struct python_scratch **p)
{
	return !python_step(*p);
}

/* Walks the frames from p->frame. Python 3.11 and 3.12 point the thread state at a new call of the
 * evaluation function before they initialize that call's data, so a sample in the function's
 * prologue can find stale frames. If the frames do not lead to those of the previous call, the walk
 * is repeated from the previous call's frames. */
SHARED_INLINE void python_take_frames(struct python_scratch *p, __u64 pc)
{
	const struct python_layout *l = &p->process.layout;
	bool is_entering = p->outer_cframe && pc - p->process.eval < PYTHON_PROLOGUE_BYTES;
	p->outer_frame = is_entering ? runtime_read(p->outer_cframe + l->thread_frame) : 0;
	p->has_met_outer = !is_entering;
	for (int attempt = 0; attempt < 2; attempt++) {
		p->stack.record.n_frames = 0;
		bpf_loop(2 * RUNTIME_MAX_FRAMES + 2, python_next_frame, &p, 0);
		if (p->has_met_outer)
			break;
		p->frame = p->outer_frame;
	}
	/* The outermost frame must have been called from native code. If it was not, the sample
	 * came before a link was in place. */
	const struct runtime_frame *last = beside_frame(&p->stack, p->stack.record.n_frames - 1);
	if (p->stack.end == RUNTIME_WHOLE && last && !(last->flags & RUNTIME_FRAME_ENTRY))
		p->stack.end = RUNTIME_UNREADABLE;
}

SHARED_INLINE void python_start(struct python_scratch *p, const struct python_process *process,
				__u64 pthread_self)
{
	p->process = *process;
	p->thread_id = pthread_self;
	p->code_type = process->code_type;
	p->last_code = p->last_code_id = p->last_file = 0;
	p->window_start = p->window_size = 0;
}

/* Walks on from p->frame, and sends what the daemon does not know yet. */
SHARED_INLINE void python_finish(struct python_scratch *p, __u64 pc, struct runtime_ref *ref)
{
	python_take_frames(p, pc);
	if (p->stack.end != RUNTIME_WHOLE)
		*python_state_of(p, p->thread_id) = 0;
	beside_finish(&p->stack, ref);
}
