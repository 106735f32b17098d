/* Walks a thread's CPython frames, from the innermost, which python_threads.h has found.
 *
 * The daemon also compiles this file, for threads that are waiting, so it must not use kernel
 * tasks. Linux 6.1 allows BPF calls to nest 8 deep, and the calls here reach 6. */
#pragma once

#include "bpf/runtime/python/python_code.h"
#include "bpf/runtime/python/python_threads.h"

#define PYTHON_PROLOGUE_BYTES 512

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
	if (python_is_shim(p)) {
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

/* Appends the frames of the state from which the thread has entered another. With still more
 * states, the stack is marked as cut. */
SHARED_INLINE void python_take_outer_frames(struct python_scratch *p)
{
	if (!p->outer_thread || p->stack.end != RUNTIME_WHOLE)
		return;
	p->thread = p->outer_thread;
	python_take_thread(p);
	bpf_loop(2 * RUNTIME_MAX_FRAMES + 2, python_next_frame, &p, 0);
	if (p->stack.end == RUNTIME_WHOLE && p->found.n_on_stack > 2)
		p->stack.end = RUNTIME_TOO_DEEP;
}

SHARED_INLINE void python_start(struct python_scratch *p, const struct python_process *process,
				__u64 pthread_self, __u64 sp, __u64 stack_top)
{
	p->process = *process;
	python_bound_stack(p, pthread_self, sp, stack_top);
	p->code_type = process->code_type;
	p->last_code = p->last_code_id = p->last_file = 0;
	p->window_start = p->window_size = 0;
}

/* Walks on from p->frame, and sends what the daemon does not know yet. */
SHARED_INLINE void python_finish(struct python_scratch *p, __u64 pc, struct runtime_ref *ref)
{
	python_take_frames(p, pc);
	python_take_outer_frames(p);
	if (p->stack.end != RUNTIME_WHOLE)
		*python_state_of(p, p->thread_id) = 0;
	if (p->is_inferred)
		p->stack.frames[0].flags |= RUNTIME_FRAME_INFERRED;
	beside_finish(&p->stack, ref);
}
