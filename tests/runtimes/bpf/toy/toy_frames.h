/* Walks the toy interpreter's frames. This compiles in BPF and, for waiting threads, in the daemon.
 */
#pragma once

#include "bpf/runtime/beside_stack.h"
#include "tests/runtimes/bpf/toy/toy_records.h"

struct toy_walk {
	struct beside_stack stack;
	__u64 next; /* The address of the next frame. */
	struct {
		struct runtime_code_record head;
		struct toy_function function;
	} code;
};

/* Returns the function's id, and describes it to the daemon if that is new. */
SHARED_INLINE __u64 toy_identify(struct toy_walk *w, __u64 function)
{
	__u64 id = runtime_id(w->stack.salt, hash_word(w->stack.salt, function));
	if (runtime_was_sent(id))
		return id;
	w->code.head = (struct runtime_code_record){RECORD_RUNTIME_CODE, w->stack.runtime, id};
	if (bpf_probe_read_user(&w->code.function, sizeof(w->code.function), (void *)function) ==
		    0 &&
	    bpf_ringbuf_output(&ring, &w->code, sizeof(w->code), BPF_RB_NO_WAKEUP) == 0)
		runtime_mark_sent(id);
	else
		w->stack.all_sent = false;
	return id;
}

LOOP_CALLBACK(toy_next_frame, __u32 index, struct toy_walk **context)
{
	struct toy_walk *w = *context;
	struct toy_frame frame;
	if (!w->next)
		return true;
	if (bpf_probe_read_user(&frame, sizeof(frame), (void *)w->next) < 0) {
		w->stack.end = RUNTIME_UNREADABLE;
		return true;
	}
	w->next = frame.caller;
	return !beside_add(&w->stack, (struct runtime_frame){
					      toy_identify(w, frame.function), (__s32)frame.line,
					      frame.is_entry ? RUNTIME_FRAME_ENTRY : 0});
}

SHARED_INLINE void toy_walk(struct toy_walk *w, const struct toy_process *process,
			    struct runtime_ref *ret)
{
	w->next = runtime_read(process->current);
	bpf_loop(RUNTIME_MAX_FRAMES + 1, toy_next_frame, &w, 0);
	beside_finish(&w->stack, ret);
}
