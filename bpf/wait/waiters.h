/* Decides which threads have their off-CPU time recorded, and keeps a struct waiter for each one in
 * task-local storage.
 *
 * A thread gets its struct when it is created, at an exec, or from the scan. It never gets one in
 * the scheduler's hooks, where allocating could deadlock. Those hooks run for every thread on the
 * host, so they first check control.waiter_marks, and call no helper for an unmarked thread. */
#pragma once

#include "arch_task.h"
#include "bpf/select/membership.h"
#include "bpf/shared/thinning_step.h"
#include "bpf/wait/run_queue.h"

struct waiter {
	__u64 off_ns;   /* When it left the CPU; 0 while it runs. */
	__u64 woken_ns; /* 0 while it is blocked, and after a wake-up that no hook saw. */
	__u64 ran_ns;   /* Its CPU time at off_ns. */
	struct queue_mark queue;
	__u32 epoch;
	__u32 round; /* The round in which the scan sent this wait's stack, or 0. */
	struct thinning_sum blocked, runnable; /* For sampling its short waits. */
	__u32 state;
	__u32 waker_tid;
	char waker_name[COMM_SIZE];
	struct target_set targets;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct waiter);
} waiters SEC(".maps");

SHARED_INLINE __u16 *waiter_mark(struct task_struct *task)
{
	return &bounded_at(control.waiter_marks, (__u32)task->pid).both;
}

SHARED_INLINE struct waiter *waiter_of(struct task_struct *task)
{
	if (!*waiter_mark(task))
		return 0;
	struct waiter *w = bpf_task_storage_get(&waiters, task, 0, 0);
	return w && w->epoch == control.wait_epoch ? w : 0;
}

/* Returns when a thread that is now runnable was woken. */
SHARED_INLINE __u64 waiter_woken_ns(const struct waiter *w, struct task_struct *task, __u64 now_ns)
{
	if (w->woken_ns)
		return w->woken_ns;
	__u64 runnable_ns = queue_time_since(&w->queue, task);
	return runnable_ns < now_ns - w->off_ns ? now_ns - runnable_ns : w->off_ns;
}

LOOP_CALLBACK(match_next_ancestor, __u32 unused, struct matching **context)
{
	struct matching *m = *context;
	struct cgroup *cgroup = (void *)m->cgroup;
	filter_add_matches(&m->targets, MATCH_CGROUP_ID, BPF_CORE_READ(cgroup, kn, id));
	m->cgroup = (__u64)BPF_CORE_READ(cgroup, self.parent, cgroup);
	return !m->cgroup;
}

/* Creates or updates the task's struct waiter, with the targets that want its off-CPU time. Returns
 * NULL if no target does. */
SHARED_INLINE struct waiter *waiter_enrol(struct matching *m, struct task_struct *task)
{
	const struct member *member = filter_member(task);
	m->targets = control.everything;
	if (member)
		target_set_add(&m->targets, &member->targets);
	m->cgroup = (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp);
	if (!target_set_empty(&control.by_cgroup))
		bpf_loop(MAX_CGROUP_DEPTH, match_next_ancestor, &m, 0);
	target_set_keep(&m->targets, &control.wall);

	bool wanted = !target_set_empty(&m->targets);
	struct waiter *w = bpf_task_storage_get(&waiters, task, 0,
						wanted ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	if (!w)
		return 0;
	if (wanted && w->epoch != control.wait_epoch) {
		w->off_ns = w->woken_ns = w->round = w->waker_tid = 0;
		thinning_add(&w->blocked, 0, bpf_get_prandom_u32());
		thinning_add(&w->runnable, 0, bpf_get_prandom_u32());
	}
	if (wanted)
		*waiter_mark(task) = 0xffff;
	/* A target that has only now come to select the thread lacks the stack of its wait. */
	m->left = m->targets;
	target_set_remove(&m->left, &w->targets);
	if (w->round && !target_set_empty(&m->left))
		w->round = ~control.wait_round;
	w->targets = m->targets;
	w->epoch = wanted ? control.wait_epoch : 0;
	return wanted ? w : 0;
}

/* The hooks of bpf/select/membership.h may run after these two, so their matching is repeated
 * here. */
SEC("?tp_btf/sched_process_fork")
int on_waiter_fork(__u64 *args)
{
	struct task_struct *parent = (void *)args[0], *child = (void *)args[1];
	struct matching *m = matching_start(MATCHER_HOOK);
	if (!m)
		return 0;
	match_parent(m, parent);
	member_join(m, child);
	struct waiter *w = waiter_enrol(m, child);
	if (w)
		w->off_ns = w->woken_ns = bpf_ktime_get_ns();
	return 0;
}

SEC("?tp_btf/sched_process_exec")
int on_waiter_exec(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct matching *m = matching_start(MATCHER_HOOK);
	if (!m)
		return 0;
	member_join_at_exec(m, args);
	waiter_enrol(m, task);
	return 0;
}

/* Fills in everything about a wait except its stacks and weights. The task must not be running. */
SHARED_INLINE void waiter_describe(const struct waiter *w, struct task_struct *task,
				   const struct pt_regs *regs, struct sample_record *record)
{
	struct wait_info *wait = &record->wait;
	record->targets = w->targets;
	target_set_keep(&record->targets, &control.wall);
	wait->off_ns = w->off_ns;
	wait->woken_ns = w->woken_ns;
	wait->waker_tid = w->waker_tid;
	__builtin_memcpy(wait->waker_name, w->waker_name, COMM_SIZE);
	arch_describe_call(regs, wait);
	bool is_stuck = (w->state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
	bool is_stopped =
		(w->state & TASK_STOPPED_OR_TRACED) || BPF_CORE_READ_BITFIELD_PROBED(task, frozen);
	wait->flags = (is_stopped ? WAIT_STOPPED : 0) | (is_stuck ? WAIT_UNINTERRUPTIBLE : 0) |
		      (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? WAIT_FOR_IO : 0) |
		      (task->flags & PF_KTHREAD ? WAIT_IN_KERNEL_THREAD : 0);
}
