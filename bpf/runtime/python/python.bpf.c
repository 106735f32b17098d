/* The BPF program that takes the CPython frames of a sampled thread. */

#include "bpf/runtime/python/python_frames.h"
#include "bpf/runtime/walker_program.h"

WALKER_WORKSPACE(struct python_scratch, python_workspace)

struct python_search {
	struct scratch *s;
	const struct python_process *process;
};

LOOP_CALLBACK(python_is_in_interpreter, __u32 index, struct python_search *search)
{
	__u64 pc = *scratch_frame(search->s, search->s->first_frame + index);
	return pc >= search->process->text_start && pc < search->process->text_end;
}

/* Returns false if the whole native stack is known and has no frame in the interpreter. Without
 * this check, a native library's own threads would search all thread states in vain at every
 * sample. */
SHARED_INLINE bool python_may_run_here(struct scratch *s, const struct python_scratch *p)
{
	struct python_search search = {s, &p->process};
	return s->record.end != WALK_ROOT ||
	       bpf_loop(s->n_frames, python_is_in_interpreter, &search, 0) < s->n_frames;
}

/* Takes the thread's Python frames. If the native walk reached the root, its frames are still in
 * `s`. */
SHARED_INLINE void walker_run(struct scratch *s)
{
	struct python_scratch *p = python_workspace();
	if (!p)
		return;
	beside_start(&p->stack, s->runtime.runtime, walker_salt(s));
	struct task_struct *task = bpf_get_current_task_btf();
	python_start(p, walker_description(s, struct python_process), arch_pthread_self(task),
		     s->leaf_sp, arch_stack_top(task));
	if (!python_find_frame_quickly(p) && python_may_run_here(s, p))
		python_search_frame(p);
	python_finish(p, arch_user_pc(s), &s->record.beside);
}
