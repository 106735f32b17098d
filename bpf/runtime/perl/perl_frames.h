/* Finds the interpreter that a thread runs, and walks its contexts as `caller` does. The daemon
 * also compiles this file, for threads that are waiting. */
#pragma once

#include "bpf/runtime/perl/perl_names.h"

/* Loops and blocks are contexts too. */
#define PERL_MAX_CONTEXTS (8 * RUNTIME_MAX_FRAMES)

typedef struct perl_walk thread_slot_walk;

SHARED_INLINE bool perl_read_stack(struct perl_walk *w, __u64 stack)
{
	bool is_read = bpf_probe_read_user(w->stack, sizeof(w->stack), (void *)stack) == 0;
	w->n_left = (__u32)(w->stack[PERL_STACK_TOP / 8] + 1);
	return is_read;
}

/* Returns whether that is an interpreter. Its current stack of values is the word before its
 * current stack of contexts, and belongs to that. While it switches stacks, it belongs to one next
 * to it. */
__noinline int thread_slot_fits(struct perl_walk *w, __u64 interpreter)
{
	__u64 current[2];
	if (!w ||
	    bpf_probe_read_user(current, sizeof(current),
				(void *)(interpreter + w->process.stack - 8)) < 0 ||
	    !current[0] || !perl_read_stack(w, current[1]))
		return false;
	w->interpreter = interpreter;
	return w->stack[PERL_STACK_VALUES / 8] == current[0] && w->stack[PERL_STACK_CONTEXTS / 8] &&
	       perl_body(current[0], PERL_TYPE_ARRAY);
}

#include "bpf/runtime/thread_slot.h"

/* A context is counted before it is filled in, and then has what an earlier call left there. The
 * sub's own count of its calls goes up last. */
SHARED_INLINE bool perl_is_running(struct perl_walk *w, __u64 sub)
{
	__u32 old_depth = named_word(&w->contexts, PERL_CONTEXT_OLD_DEPTH);
	return perl_read_sub(w, sub) && perl_sub_field(w, PERL_SUB_DEPTH) == old_depth + 1;
}

/* Takes the next context. Returns false at the end. */
__noinline int perl_step(struct perl_walk *w)
{
	if (!w)
		return false;
	struct beside_stack *stack = &w->named.stack;
	__u64 outer = w->stack[PERL_STACK_OUTER / 8];
	stack->end = w->n_left || outer ? RUNTIME_UNREADABLE : RUNTIME_WHOLE;
	if (!w->n_left) {
		w->last_type = outer ? 0 : w->last_type;
		return outer && perl_read_stack(w, outer);
	}
	bool is_top = w->n_left == (__u32)(w->stack[PERL_STACK_TOP / 8] + 1);
	__u64 address = w->stack[PERL_STACK_CONTEXTS / 8] + --w->n_left * w->process.context_bytes;
	if (!named_window_take(&w->contexts, address, PERL_CONTEXT_OLD_DEPTH + 8, false))
		return false;

	__u8 flags = named_word(&w->contexts, 0);
	__u64 caller = named_word(&w->contexts, PERL_CONTEXT_STATEMENT), sub = 0;
	__u64 statement = w->statement;
	enum perl_kind kind = PERL_SUB;
	bool is_leaf = !stack->record.n_frames;
	w->last_type = flags & PERL_CONTEXT_TYPE_MASK;
	if (w->last_type == PERL_CONTEXT_IS_SUB && !(flags & PERL_SUB_IS_FAKE)) {
		sub = named_word(&w->contexts, PERL_CONTEXT_SUB);
		if (is_leaf && is_top && !perl_is_running(w, sub)) {
			/* While a sub returns, the current statement is still its own. */
			w->statement = statement == caller ? statement : 0;
			return true;
		}
		/* Until its first statement, the current one is the caller's. */
		if (is_leaf && statement == caller) {
			statement = 0;
			w->unstarted = sub;
		}
	} else if (w->last_type == PERL_CONTEXT_IS_EVAL && !(flags & PERL_EVAL_IS_BLOCK)) {
		if (is_leaf && statement == caller)
			return true;
		kind = named_word(&w->contexts, PERL_CONTEXT_REQUIRED) ? PERL_TOP_LEVEL : PERL_EVAL;
	} else {
		/* The block of `sort`, or of a regular expression, has a run loop of its own. */
		struct runtime_frame shim = {.flags = RUNTIME_FRAME_ENTRY | RUNTIME_FRAME_SHIM};
		return (w->last_type != PERL_CONTEXT_IS_SORT &&
			w->last_type != PERL_CONTEXT_IS_SUB) ||
		       beside_add(stack, shim);
	}
	bool is_entry = !named_word(&w->contexts, PERL_CONTEXT_RETURN);
	w->frame = (struct runtime_frame){.flags = is_entry ? RUNTIME_FRAME_ENTRY : 0};
	perl_identify(w, kind, sub, statement);
	w->statement = caller;
	/* A sub that has called itself does run its caller's statement. */
	if (stack->record.n_frames == 1 && sub && sub == w->unstarted) {
		stack->frames[0].code = w->frame.code;
		stack->frames[0].place = w->frame.place;
	}
	return beside_add(stack, w->frame);
}

LOOP_CALLBACK(perl_next_context, __u32 unused, struct perl_walk **w)
{
	return !perl_step(*w);
}

SHARED_INLINE void perl_take_stack(struct perl_walk *w, const struct perl_process *process,
				   __u64 thread_pointer, struct runtime_ref *ret)
{
	struct beside_stack *stack = &w->named.stack;
	w->process = *process;
	w->interpreter = 0;
	if (process->has_threads ? thread_slot_find(w, &w->contexts, stack->salt, thread_pointer)
				 : perl_read_stack(w, runtime_read(process->stack))) {
		w->statement = runtime_read(w->interpreter + process->statement);
		w->last_type = w->unstarted = 0;
		named_window_clear(&w->contexts);
		bpf_loop(PERL_MAX_CONTEXTS, perl_next_context, &w, 0);
		/* The main program is a block. It does not run in other threads, nor while it is
		 * compiled. */
		if (stack->end == RUNTIME_WHOLE && w->last_type == PERL_CONTEXT_IS_BLOCK) {
			w->frame = (struct runtime_frame){.flags = RUNTIME_FRAME_ENTRY};
			perl_identify(w, PERL_TOP_LEVEL, 0, w->statement);
			beside_add(stack, w->frame);
		}
		/* Without threads the interpreter is not tied to any, and libraries may have some.
		 */
		if (!process->has_threads)
			stack->frames[0].flags |= RUNTIME_FRAME_INFERRED;
	}
	beside_finish(stack, ret);
}
