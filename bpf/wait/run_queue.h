/* How long a thread that blocked has since been runnable, by the scheduler's own count. That tells
 * when it was woken, where no hook saw it. */
#pragma once

#include "bpf/maps.h"

/* The count as the thread blocked.
 *
 * From Linux 6.12 a thread that blocks may linger in its queue, and if it is moved to another CPU
 * meanwhile, the scheduler counts the rest of its sleep as runnable. Where that may have happened
 * the count is not used: a sleep must not pass for a lack of CPUs. */
struct queue_mark {
	__u64 delay_ns;
	__u32 n_migrations;
	bool lingers, is_miscounted;
};

/* It takes CONFIG_SCHED_INFO and CONFIG_FAIR_GROUP_SCHED. */
SHARED_INLINE bool queue_is_counted(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) &&
	       bpf_core_field_exists(task->se.cfs_rq);
}

SHARED_INLINE void queue_mark(struct queue_mark *m, struct task_struct *task)
{
	if (!queue_is_counted(task))
		return;
	m->delay_ns = task->sched_info.run_delay;
	m->n_migrations = task->se.nr_migrations;
	m->lingers = bpf_core_field_exists(task->se.sched_delayed) && task->se.sched_delayed;
	m->is_miscounted = task->sched_info.last_queued;
}

/* The thread is runnable, and not yet running. */
SHARED_INLINE __u64 queue_time_since(const struct queue_mark *m, struct task_struct *task)
{
	if (!queue_is_counted(task) || m->is_miscounted ||
	    (m->lingers && m->n_migrations != (__u32)task->se.nr_migrations))
		return 0;
	/* Its time in other CPUs' queues has been added up already. */
	__u64 earlier_ns = task->sched_info.run_delay - m->delay_ns;
	__u64 queued_ns = task->sched_info.last_queued, now_ns = task->se.cfs_rq->rq->clock;
	return earlier_ns + (queued_ns && now_ns > queued_ns ? now_ns - queued_ns : 0);
}
