/* Identifies a task: its id as the daemon sees it, and the exec id of its process. */
#pragma once

#include "bpf/maps.h"

#define MAX_PID_NAMESPACE_DEPTH 8

static __noinline __u32 task_id_in_namespace(struct task_struct *task)
{
	struct pid *pid = task->thread_pid;
	__u32 level = pid->level;
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);
	for (__u32 i = 1; i < MAX_PID_NAMESPACE_DEPTH && i <= level; i++) {
		struct upid *upid = (void *)(numbers + (__u64)i * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

/* A task's id as the daemon sees it; 0 if the task is outside the daemon's pid namespace. */
SHARED_INLINE __u32 task_id(struct task_struct *task)
{
	return pid_namespace ? task_id_in_namespace(task) : task->pid;
}

/* Returns the exec id, which identifies a process between two execs. It changes with exec and with
 * pid reuse, so data that is keyed by it, such as mappings, is never applied to another program. */
SHARED_INLINE __u64 task_exec_id(struct task_struct *task)
{
	__u64 exec_id = hash_word(task->group_leader->start_time, task->tgid);
	return hash_word(exec_id, task->self_exec_id);
}

/* Returns the exec id of the process's parent if the two run the same program at the same
 * addresses, as after a fork; or else 0. */
SHARED_INLINE __u64 task_parent_exec_id(struct task_struct *task)
{
	struct task_struct *leader = task->group_leader, *parent = leader->real_parent;
	if (!(leader->flags & PF_FORKNOEXEC) || (leader->flags & PF_KTHREAD) ||
	    parent->self_exec_id != task->self_exec_id ||
	    parent->mm->start_stack != task->mm->start_stack)
		return 0;
	return task_exec_id(parent);
}

/* Between an exec's point of no return and the new program's start, start_code is 0. */
SHARED_INLINE bool task_has_user_space(struct task_struct *task)
{
	return !(task->flags & PF_KTHREAD) && task->mm && task->mm->start_code;
}
