/* Finds the thread state that the sampled thread is running, and so its innermost Python frame.
 *
 * CPython keeps a list of interpreters, each with a list of thread states. Its "current" state is
 * that of whichever thread holds the GIL, so it is of no use here. Nor is the thread id in a state
 * enough: that is the id of the thread that made the state, and any thread may run it. uWSGI makes
 * the states of all its threads in one, and a thread pool may pass a state from thread to thread.
 *
 * What ties a state to a thread is its "mark": an address in the native frame of the innermost call
 * of the evaluation function. The thread runs the state if the mark is in its stack.
 *
 *   From 3.13     The mark is the shim frame with which that call began.
 *   3.10 to 3.12  The state points to it.
 *   3.8 and 3.9   It is a word that holds the address of the innermost frame. Above it, the stack
 *                 must hold that of a caller, and then that of the state. Such words may be left
 *                 over from earlier calls, so if they speak for two states, the thread gets
 * neither.
 *
 * Searching the lists takes several reads per thread, so the address of each state is cached, and
 * checked again before every use. */
#pragma once

#include "bpf/runtime/python/python_stack_words.h"

#define PYTHON_MAX_THREADS 16384
/* The most frames that are passed on the way to one mark, and the most reads for all marks. */
#define PYTHON_MAX_FRAMES_TO_MARK 4096
#define PYTHON_MAX_MARK_READS 32768
/* How many more states of a lone interpreter are searched once one is found on the stack. */
#define PYTHON_MAX_STATES_AFTER 64
#define PYTHON_SOUGHT_CALLER 32 /* How many frames up a scan looks for a caller. */
/* The most native stack that is expected between the stack pointer and a mark. */
#define PYTHON_REACH_BYTES (1 << 20)

enum python_verdict {
	PYTHON_ELSEWHERE, /* The state is idle, or another thread runs it. */
	PYTHON_ON_STACK,
	PYTHON_UNDECIDED,
};

SHARED_INLINE __u64 *python_state_of(const struct python_scratch *p, __u64 thread_id)
{
	return python_cached_thread(hash_word(p->stack.salt, thread_id));
}

SHARED_INLINE void python_bound_stack(struct python_scratch *p, __u64 pthread_self, __u64 sp,
				      __u64 stack_top)
{
	/* A child that was forked by a thread other than the main one runs on that thread's stack,
	 * which ends at its control block. */
	p->stack_top = pthread_self - sp < stack_top - sp ? pthread_self : stack_top;
	p->stack_start = sp;
	p->stack_end = sp + bounded_to(p->stack_top - sp, PYTHON_REACH_BYTES);
	if (p->stack_end != p->stack_top)
		p->stack_top = stack_top;
	p->thread_id = pthread_self;
}

SHARED_INLINE bool python_is_in_stack(const struct python_scratch *p, __u64 address)
{
	return address - p->stack_start < p->stack_end - p->stack_start;
}

/* Returns whether the thread has left its own stack, for a signal handler's or a coroutine's, or is
 * very far down it. */
SHARED_INLINE bool python_is_far_from_top(const struct python_scratch *p)
{
	return p->stack_end != p->stack_top;
}

/* Returns whether states have no mark that they lead to. */
SHARED_INLINE bool python_needs_scan(const struct python_layout *l)
{
	return !(l->thread_cframe | l->thread_mark | l->frame_owner);
}

/* Returns whether p->thread is running Python code. Leaves its innermost frame in p->frame. From
 * 3.10 to 3.12, also leaves its mark in p->mark. */
SHARED_INLINE bool python_take_thread(struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	p->mark = p->outer_cframe = 0;
	if (l->thread_cframe) {
		p->mark = runtime_read(p->thread + l->thread_cframe);
		p->outer_cframe = runtime_read(p->mark + l->cframe_previous);
		p->frame = p->outer_cframe ? runtime_read(p->mark + l->thread_frame) : 0;
		return p->outer_cframe;
	}
	p->frame = runtime_read(p->thread + l->thread_frame);
	if (p->frame && l->thread_mark)
		p->mark = runtime_read(p->thread + l->thread_mark);
	/* From 3.15, an idle thread state has a single shim frame. */
	if (p->frame && l->frame_owner && !runtime_read(p->frame + l->frame_previous))
		p->frame = 0;
	return p->frame;
}

LOOP_CALLBACK(python_approach_shim, __u32 unused, struct python_scratch **context)
{
	struct python_scratch *p = *context;
	if (!python_is_in_stack(p, p->frame)) {
		if (!p->frame || !p->n_reads_left || !python_read_frame(p))
			return true;
		p->n_reads_left--;
		if (!python_is_shim(p)) {
			p->frame = PYTHON_FRAME_FIELD(__u64, p, p->process.layout.frame_previous);
			return false;
		}
	}
	p->mark = p->frame;
	return true;
}

LOOP_CALLBACK(python_seek_caller_instead, __u32 unused, struct python_scratch **context)
{
	struct python_scratch *p = *context;
	__u64 caller = runtime_read(p->sought[1] + p->process.layout.frame_previous);
	if (caller)
		p->sought[1] = caller;
	return !caller;
}

SHARED_INLINE enum python_verdict python_judge_by_scan(struct python_scratch *p)
{
	if (python_stack_may_have(p, p->thread) && python_stack_may_have(p, p->frame)) {
		p->sought[0] = p->sought[1] = p->frame;
		p->sought[2] = p->thread;
		/* Words are mostly left over near the leaf, so a distant caller is better evidence.
		 * A cached state has the thread's id in its favour, and needs less. */
		bpf_loop(p->has_filter ? PYTHON_SOUGHT_CALLER : 1, python_seek_caller_instead, &p,
			 0);
		if (python_stack_has_sought(p))
			return PYTHON_ON_STACK;
	}
	bool has_seen_all = p->stack_top - p->stack_start < PYTHON_SCAN_BYTES - PYTHON_CHUNK_BYTES;
	return has_seen_all ? PYTHON_ELSEWHERE : PYTHON_UNDECIDED;
}

/* Returns an enum python_verdict on p->thread. Leaves its innermost frame in p->frame. */
__noinline int python_judge_thread(struct python_scratch *p)
{
	if (!p || !python_take_thread(p))
		return PYTHON_ELSEWHERE;
	if (python_needs_scan(&p->process.layout))
		return python_judge_by_scan(p);
	if (!p->mark) {
		__u64 innermost = p->frame;
		struct python_scratch *context = p;
		bpf_loop(PYTHON_MAX_FRAMES_TO_MARK, python_approach_shim, &context, 0);
		p->frame = innermost;
	}
	if (python_is_in_stack(p, p->mark))
		return PYTHON_ON_STACK;
	bool may_have_left =
		python_is_far_from_top(p) && p->stack_top - p->mark < PYTHON_REACH_BYTES;
	return !p->mark || may_have_left ? PYTHON_UNDECIDED : PYTHON_ELSEWHERE;
}

/* Adds p->thread to p->found. Returns whether the search can end. A thread that has called from one
 * interpreter into another, or has swapped in a second state of the same one, has two states on its
 * stack. */
SHARED_INLINE bool python_consider_thread(struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	struct python_findings *found = &p->found;
	__u64 maker = runtime_read(p->thread + l->thread_id);
	/* Most threads run the state that they made. Without this, finding each of n threads would
	 * take n searches. */
	if (maker != p->thread_id && p->is_alone)
		*python_state_of(p, maker) = p->thread;

	enum python_verdict verdict = python_judge_thread(p);
	if (verdict == PYTHON_UNDECIDED && maker == p->thread_id) {
		found->by_id = p->thread;
		found->n_by_id++;
	}
	bool may_end = p->is_alone && !python_needs_scan(l);
	if (verdict != PYTHON_ON_STACK)
		return may_end && found->n_on_stack &&
		       ++found->n_since_first >= PYTHON_MAX_STATES_AFTER;
	found->n_on_stack++;
	found->n_own_on_stack += maker == p->thread_id;
	struct python_placed placed = {p->thread, p->mark};
	if (placed.mark < found->inner.mark) {
		found->outer = found->inner;
		found->inner = placed;
	} else if (placed.mark < found->outer.mark) {
		found->outer = placed;
	}
	if (maker != p->thread_id)
		*python_state_of(p, maker) = 0;
	return may_end && python_is_far_from_top(p);
}

LOOP_CALLBACK(python_try_next_thread, __u32 unused, struct python_scratch **context)
{
	struct python_scratch *p = *context;
	const struct python_layout *l = &p->process.layout;
	if (p->thread) {
		if (python_consider_thread(p))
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

/* Returns whether p->thread is still linked into its list, and so has not been freed. */
SHARED_INLINE bool python_is_listed(const struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	__u64 previous = runtime_read(p->thread + PYTHON_THREAD_PREVIOUS);
	return p->thread == runtime_read(previous ? previous + l->thread_next
						  : p->interpreter + l->interpreter_threads);
}

/* A scan may have found words that are left over, and the stacks of coroutines lie close together
 * with no known ends. */
SHARED_INLINE bool python_is_mark_doubtful(const struct python_scratch *p)
{
	return python_needs_scan(&p->process.layout) || python_is_far_from_top(p);
}

/* Returns whether the thread has made a newer state than p->thread, and is running that too. The
 * newest state is the first in the list. */
SHARED_INLINE bool python_runs_newer_state(struct python_scratch *p)
{
	const struct python_layout *l = &p->process.layout;
	__u64 cached = p->thread, newest = runtime_read(p->interpreter + l->interpreter_threads);
	if (newest == cached || runtime_read(newest + l->thread_id) != p->thread_id)
		return false;
	p->thread = newest;
	bool is_running = python_judge_thread(p) == PYTHON_ON_STACK;
	p->thread = cached;
	return is_running;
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
	p->is_alone = p->interpreter && !runtime_read(p->interpreter + l->interpreter_next);
	p->thread = *python_state_of(p, p->thread_id);
	p->n_reads_left = PYTHON_MAX_MARK_READS;
	p->has_filter = false;
	p->outer_thread = 0;
	p->is_inferred = python_is_mark_doubtful(p);
	if (p->is_alone && p->thread && python_is_listed(p) &&
	    (!p->is_inferred || runtime_read(p->thread + l->thread_id) == p->thread_id) &&
	    !python_runs_newer_state(p) && python_judge_thread(p) == PYTHON_ON_STACK)
		return true;
	p->frame = p->outer_cframe = 0;
	return false;
}

/* Returns the state that the findings speak for, or 0. */
SHARED_INLINE __u64 python_choose_thread(const struct python_scratch *p)
{
	const struct python_findings *found = &p->found;
	if (!found->n_on_stack)
		return found->n_by_id == 1 ? found->by_id : 0;
	bool may_be_nested = !p->is_alone && found->n_own_on_stack;
	if (found->n_on_stack > 1 && python_needs_scan(&p->process.layout) && !may_be_nested)
		return 0;
	return found->inner.thread;
}

/* Searches all thread states. To be called when python_find_frame_quickly() has failed. */
__noinline int python_search_frame(struct python_scratch *p)
{
	if (!p)
		return 0;
	if (python_needs_scan(&p->process.layout))
		python_make_filter(p);
	p->found = (struct python_findings){.inner.mark = ~0ULL, .outer.mark = ~0ULL};
	p->thread = 0;
	struct python_scratch *context = p;
	bpf_loop(PYTHON_MAX_THREADS, python_try_next_thread, &context, 0);

	p->thread = python_choose_thread(p);
	p->outer_thread = p->thread ? p->found.outer.thread : 0;
	*python_state_of(p, p->thread_id) = p->outer_thread ? 0 : p->thread;
	p->is_inferred |= !p->found.n_on_stack;
	p->frame = p->outer_cframe = 0;
	if (p->thread)
		python_take_thread(p);
	return 0;
}
