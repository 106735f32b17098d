/* Collects and sends a "beside" stack: one that a runtime keeps in its own data structures, apart
 * from the native stack. A walker calls beside_start(), then beside_add() for each frame, and then
 * beside_finish(). Like walker.h, this file compiles both in BPF and in the daemon. */
#pragma once

#include "bpf/runtime/walker.h"

struct beside_stack {
	struct runtime_stack_record record;
	struct runtime_frame frames[RUNTIME_MAX_FRAMES]; /* Leaf first. */
	__u64 salt;
	__u32 runtime;
	__u32 end; /* enum runtime_end */
	/* The walker clears this if the description of a frame's code could not be sent. */
	bool all_sent;
};

SHARED_INLINE void beside_start(struct beside_stack *b, __u32 runtime, __u64 salt)
{
	b->record.n_frames = 0;
	b->salt = salt;
	b->runtime = runtime;
	b->end = RUNTIME_WHOLE;
	b->all_sent = true;
}

/* Returns the frame at `index`, or NULL if the index is out of range, as 0 - 1 is. */
SHARED_INLINE struct runtime_frame *beside_frame(struct beside_stack *b, __u64 index)
{
	return index < RUNTIME_MAX_FRAMES ? &b->frames[bounded_to(index, RUNTIME_MAX_FRAMES - 1)]
					  : 0;
}

/* Appends a caller. Returns false if the stack is too deep for it. */
SHARED_INLINE bool beside_add(struct beside_stack *b, struct runtime_frame frame)
{
	struct runtime_frame *next = beside_frame(b, b->record.n_frames);
	if (!next) {
		b->end = RUNTIME_TOO_DEEP;
		return false;
	}
	*next = frame;
	b->record.n_frames++;
	return true;
}

LOOP_CALLBACK(beside_hash_next_frame, __u32 index, struct beside_stack **context)
{
	struct beside_stack *b = *context;
	const struct runtime_frame *frame = beside_frame(b, index);
	if (frame)
		b->record.id = hash_word(b->record.id + frame->code,
					 (__u64)frame->flags << 32 | (__u32)frame->place);
	return false;
}

/* Sends the stack unless the daemon already has it, and fills in the sample's reference to it. If
 * the ring is full, the daemon never learns the id, and counts the sample's frames as unread. */
SHARED_INLINE void beside_finish(struct beside_stack *b, struct runtime_ref *ref)
{
	__u64 n_frames = b->record.n_frames;
	ref->end = b->end;
	if (!n_frames)
		return;
	ref->place = b->frames[0].place;
	b->frames[0].place = 0;

	b->record.type = RECORD_RUNTIME_STACK;
	b->record.id = b->salt;
	bpf_loop(n_frames, beside_hash_next_frame, &b, 0);
	__u64 id = ref->stack = b->record.id = runtime_id(b->salt, b->record.id);
	if (runtime_was_sent(id))
		return;
	__u64 size =
		sizeof(b->record) + bounded_to(n_frames, RUNTIME_MAX_FRAMES) * sizeof(b->frames[0]);
	if (bpf_ringbuf_output(&ring, &b->record, size, BPF_RB_NO_WAKEUP) == 0 && b->all_sent)
		runtime_mark_sent(id);
}
