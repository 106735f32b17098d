/* Takes the current thread's CPython frames. The thread is stopped in our interrupt, so its frames
 * hold still, though one may be half linked. A process that is not Python costs a hash lookup. */
#pragma once

#include "arch_task.h"
#include "bpf/runtime/python/python_frames.h"
#include "bpf/task/task.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_scratch);
} python_scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct python_process);
} pythons SEC(".maps");

/* A child that has only forked has its parent's interpreter, before the daemon has heard of it. */
SHARED_INLINE const struct python_process *python_find_process(struct task_struct *task,
							       __u64 exec_id)
{
	const struct python_process *process = bpf_map_lookup_elem(&pythons, &exec_id);
	struct task_struct *leader = task->group_leader, *parent = leader->real_parent;
	if (process || !(leader->flags & PF_FORKNOEXEC) ||
	    parent->self_exec_id != task->self_exec_id ||
	    parent->mm->start_stack != task->mm->start_stack)
		return process;
	exec_id = task_exec_id(parent);
	return bpf_map_lookup_elem(&pythons, &exec_id);
}

struct python_search {
	struct scratch *s;
	const struct python_process *process;
};

LOOP_CALLBACK(python_is_in_interpreter, __u32 index, struct python_search *search)
{
	__u64 pc = *scratch_frame(search->s, search->s->first_frame + index);
	return pc >= search->process->text_start && pc < search->process->text_end;
}

/* A native library's own threads would search the whole list in vain, at every sample. */
SHARED_INLINE bool python_may_run_here(struct scratch *s, const struct python_scratch *p)
{
	struct python_search search = {s, &p->process};
	return s->record.end != WALK_ROOT ||
	       bpf_loop(s->n_frames, python_is_in_interpreter, &search, 0) < s->n_frames;
}

/* Sets s->record.python. Where the native walk has reached the root, its frames are still in `s`.
 */
__noinline int python_take_stack(struct scratch *s)
{
	if (!s)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	const struct python_process *process = python_find_process(task, s->record.exec_id);
	__u32 zero = 0;
	struct python_scratch *p = process ? bpf_map_lookup_elem(&python_scratch, &zero) : 0;
	if (!p)
		return 0;
	python_start(p, process, control.python_epoch, s->record.exec_id, arch_pthread_self(task));
	if (!python_find_frame_quickly(p) && python_may_run_here(s, p))
		python_search_frame(p);
	python_finish(p, arch_user_pc(s), &s->record.python);
	return 0;
}
