/* Walks PHP's frames, from the one that the engine's globals point to. The daemon also compiles
 * this file, for threads that are waiting. */
#pragma once

#include "bpf/runtime/php/php_function.h"

SHARED_INLINE struct runtime_frame *php_last_frame(struct php_walk *w)
{
	return beside_frame(&w->named.stack, w->named.stack.record.n_frames - 1);
}

LOOP_CALLBACK(php_list_delegator, __u32 unused, struct php_walk **context)
{
	struct php_walk *w = *context;
	__u64 delegate = runtime_read(w->generator + PHP_GENERATOR_DELEGATE);
	__u64 frame = runtime_read(w->generator + PHP_GENERATOR_FRAME);
	/* One that is at the start or the end of its `yield from` runs, and has been added. */
	w->generator = frame == w->last ? 0 : delegate;
	if (!w->generator)
		return true;
	bounded_at(w->delegators, w->n_delegators++) = frame;
	return false;
}

/* A frame with no function may stand for a chain of generators, each of which yields from the next.
 * It has the outermost of them, and the innermost is the one that runs. */
SHARED_INLINE void php_list_delegators(struct php_walk *w)
{
	w->generator = named_word(&w->window, PHP_FRAME_THIS);
	if ((__u8)named_word(&w->window, PHP_FRAME_FLAGS) != PHP_TYPE_OBJECT ||
	    runtime_read(w->generator + PHP_OBJECT_CLASS) !=
		    runtime_read(w->process.generator_class))
		return;
	struct php_walk *context = w;
	bpf_loop(PHP_MAX_DELEGATORS, php_list_delegator, &context, 0);
	if (w->generator && runtime_read(w->generator + PHP_GENERATOR_DELEGATE))
		w->delegators[PHP_MAX_DELEGATORS - 1] = 0;
}

/* Adds the frame that is in the window. */
__noinline int php_add_frame(struct php_walk *w, __u64 address, __u32 is_entry)
{
	if (!w || !php_read_function(w, named_word(&w->window, PHP_FRAME_FUNCTION)))
		return false;
	struct runtime_frame frame = {0};
	w->last = address;
	w->is_resumed = named_word(&w->window, PHP_FRAME_FLAGS) & PHP_CALL_IS_GENERATOR;
	if (php_is_internal(w) && !php_field(w, PHP_FUNCTION_NAME)) {
		/* This is the bottom of a fiber, whose caller is the frame that has resumed it. */
		frame.flags = RUNTIME_FRAME_SHIM | RUNTIME_FRAME_SWITCH;
		w->is_resumed = true;
	} else if (php_is_internal(w)) {
		frame.code = php_identify(w);
	} else {
		__u64 opline = named_word(&w->window, PHP_FRAME_OPLINE);
		frame.code = php_identify(w);
		frame.flags = is_entry ? RUNTIME_FRAME_ENTRY : 0;
		frame.place = (__s32)(php_last_frame(w) ? php_line_at(w, opline)
							: php_find_leaf_line(w, address, opline));
	}
	return beside_add(&w->named.stack, frame);
}

/* The generators of a chain share one call of the evaluator. */
SHARED_INLINE bool php_add_delegator(struct php_walk *w)
{
	__u64 address = bounded_at(w->delegators, --w->n_delegators);
	struct runtime_frame *callee = php_last_frame(w);
	if (callee)
		callee->flags &= ~RUNTIME_FRAME_ENTRY;
	if (!address) /* An unread frame stands for those that find no room. */
		return beside_add(&w->named.stack, (struct runtime_frame){0});
	return named_window_take(&w->window, address, PHP_FRAME_BYTES, false) &&
	       php_add_frame(w, address, true);
}

LOOP_CALLBACK(php_next_frame, __u32 unused, struct php_walk **context)
{
	struct php_walk *w = *context;
	__u64 address = w->next;
	/* While PHP switches to or from a generator or a fiber, that has no caller. */
	w->named.stack.end =
		address || w->n_delegators || w->is_resumed ? RUNTIME_UNREADABLE : RUNTIME_WHOLE;
	if (w->n_delegators)
		return !php_add_delegator(w);
	if (!address || !named_window_take(&w->window, address, PHP_FRAME_BYTES, false))
		return true;
	w->next = named_word(&w->window, PHP_FRAME_CALLER);
	if (named_word(&w->window, PHP_FRAME_FUNCTION))
		return !php_add_frame(w, address,
				      named_word(&w->window, PHP_FRAME_FLAGS) & PHP_CALL_IS_TOP);
	php_list_delegators(w);
	return false;
}

SHARED_INLINE void php_take_stack(struct php_walk *w, const struct php_process *process,
				  struct runtime_ref *ret)
{
	w->process = *process;
	w->next = runtime_read(process->current_frame);
	w->class = w->n_delegators = w->last = w->is_resumed = 0;
	__builtin_memset(w->strings, 0, sizeof(w->strings));
	named_window_clear(&w->window);
	bpf_loop(2 * RUNTIME_MAX_FRAMES, php_next_frame, &w, 0);
	beside_finish(&w->named.stack, ret);
}
