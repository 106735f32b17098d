/* Finds the execution context that a thread runs, and walks its frames. The daemon also compiles
 * this file, for threads that are waiting. */
#pragma once

#include "bpf/runtime/ruby/ruby_code.h"

#define RUBY_MAX_STACK_WORDS (1ULL << 28)
#define RUBY_MAX_NESTED_BLOCKS 64
#define RUBY_MAX_TRIES 16384

typedef struct ruby_walk thread_slot_walk;

/* Returns whether that is an execution context, and if so sets the walk to its innermost frame. */
__noinline int thread_slot_fits(struct ruby_walk *w, __u64 context)
{
	if (!w || bpf_probe_read_user(w->context, sizeof(w->context), (void *)context) < 0)
		return false;
	const struct ruby_layout *l = &w->process.layout;
	__u64 start = w->context[RUBY_CONTEXT_STACK / 8];
	__u64 n_words = w->context[RUBY_CONTEXT_STACK_WORDS / 8];
	w->next = w->context[RUBY_CONTEXT_FRAME / 8];
	w->end = start + 8 * n_words;
	return n_words < RUBY_MAX_STACK_WORDS && w->next > start && w->next <= w->end &&
	       l->frame_bytes && (w->end - w->next) % l->frame_bytes == 0 &&
	       runtime_read(w->context[RUBY_CONTEXT_THREAD / 8] + l->thread_context) == context;
}

#include "bpf/runtime/thread_slot.h"

/* An environment is on the stack until a block has captured it. */
__noinline int ruby_read_environment(struct ruby_walk *w, __u64 pointer)
{
	if (!w)
		return false;
	__u64 start = pointer - RUBY_ENVIRONMENT_FLAGS;
	if (pointer < w->context[RUBY_CONTEXT_STACK / 8] || pointer >= w->end)
		return bpf_probe_read_user(w->environment, sizeof(w->environment), (void *)start) ==
		       0;
	if (!named_window_take(&w->values, start, sizeof(w->environment), false))
		return false;
	for (int i = 0; i < 3; i++)
		w->environment[i] = named_word(&w->values, 8ULL * i);
	return true;
}

SHARED_INLINE bool ruby_is_local(const struct ruby_walk *w)
{
	return w->environment[RUBY_ENVIRONMENT_FLAGS / 8] & RUBY_IS_LOCAL;
}

LOOP_CALLBACK(ruby_leave_block, __u32 unused, struct ruby_walk **context)
{
	struct ruby_walk *w = *context;
	return --w->n_tries_left < 0 ||
	       !ruby_read_environment(w, w->environment[RUBY_ENVIRONMENT_OUTER / 8] & ~3ULL) ||
	       ruby_is_local(w);
}

/* Takes the frame at w->next and goes on to its caller. Returns false at the end. */
__noinline int ruby_step(struct ruby_walk *w)
{
	if (!w)
		return false;
	struct beside_stack *stack = &w->named.stack;
	bool is_leaf = w->next == w->context[RUBY_CONTEXT_FRAME / 8];
	stack->end = w->next < w->end ? RUNTIME_UNREADABLE : RUNTIME_WHOLE;
	if (w->next >= w->end ||
	    !named_window_take(&w->frames, w->next, RUBY_FRAME_ENVIRONMENT + 8, true))
		return false;
	w->next += w->process.layout.frame_bytes;
	/* The innermost frame may be only half built. */
	if (!ruby_read_environment(w, named_word(&w->frames, RUBY_FRAME_ENVIRONMENT)))
		return is_leaf;

	__u64 flags = w->environment[RUBY_ENVIRONMENT_FLAGS / 8], magic = flags & RUBY_MAGIC_MASK;
	__u64 pc = named_word(&w->frames, RUBY_FRAME_PC);
	w->frame = (struct runtime_frame){0};
	if (magic == RUBY_MAGIC_C_BLOCK || magic == RUBY_MAGIC_DUMMY ||
	    (magic == RUBY_MAGIC_TOP && !pc))
		return true;
	if (magic == RUBY_MAGIC_C_FUNCTION) {
		ruby_identify_c_function(w, w->environment[RUBY_ENVIRONMENT_ENTRY / 8]);
		return beside_add(stack, w->frame);
	}
	if (magic != RUBY_MAGIC_METHOD && magic != RUBY_MAGIC_BLOCK && magic != RUBY_MAGIC_CLASS &&
	    magic != RUBY_MAGIC_TOP && magic != RUBY_MAGIC_EVAL && magic != RUBY_MAGIC_RESCUE)
		return is_leaf;

	struct ruby_walk *context = w;
	if (!ruby_is_local(w))
		bpf_loop(RUBY_MAX_NESTED_BLOCKS, ruby_leave_block, &context, 0);
	if (ruby_is_local(w))
		ruby_identify_iseq(w, named_word(&w->frames, RUBY_FRAME_ISEQ), pc,
				   w->environment[RUBY_ENVIRONMENT_ENTRY / 8]);
	w->frame.flags = flags & RUBY_IS_FINISH ? RUNTIME_FRAME_ENTRY : 0;
	return beside_add(stack, w->frame);
}

LOOP_CALLBACK(ruby_next_frame, __u32 unused, struct ruby_walk **w)
{
	return !ruby_step(*w);
}

/* While the collector runs, the only other threads that do are those without the global lock. */
SHARED_INLINE bool ruby_is_collecting(const struct ruby_walk *w)
{
	const struct ruby_collector *c = &w->process.collector;
	if (!c->start)
		return false;
	__u64 word = c->start;
	for (__u32 i = 0; i < RUBY_MAX_HOPS && i < c->n_hops; i++)
		word = runtime_read(word + c->offsets[i]);
	return word & RUBY_GC_IS_RUNNING &&
	       !runtime_read(w->context[RUBY_CONTEXT_THREAD / 8] + c->thread_region);
}

SHARED_INLINE void ruby_take_stack(struct ruby_walk *w, const struct ruby_process *process,
				   __u64 thread_pointer, bool has_waited, struct runtime_ref *ret)
{
	struct beside_stack *stack = &w->named.stack;
	w->process = *process;
	w->n_tries_left = RUBY_MAX_TRIES;
	if (thread_slot_find(w, &w->frames, stack->salt, thread_pointer)) {
		if (!has_waited && ruby_is_collecting(w)) {
			named_begin(&w->named);
			__u64 code = named_finish(&w->named, RUBY_GARBAGE_COLLECTION, 0);
			beside_add(stack, (struct runtime_frame){.code = code});
		}
		named_window_clear(&w->frames);
		named_window_clear(&w->values);
		bpf_loop(2 * RUNTIME_MAX_FRAMES, ruby_next_frame, &w, 0);
	}
	beside_finish(stack, ret);
}
