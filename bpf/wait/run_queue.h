/* Reads from the scheduler's own statistics how long a thread has been runnable since it blocked.
 * That gives the time of its wake-up when no hook saw it. */
#pragma once

#include "bpf/maps.h"

/* The scheduler's statistics at the moment that a thread blocked.
 *
 * From Linux 6.12, a thread that blocks may linger in its run queue. If it is moved to another CPU
 * meanwhile, the scheduler counts the rest of its sleep as runnable. Where that may have happened
 * the statistics are not used, so that a sleep is never reported as waiting for a CPU. */
struct queue_mark {
	__u64 delay_ns;
	__u32 n_migrations;
	bool lingers, is_miscounted;
};

/* Returns whether the kernel keeps these statistics, which needs CONFIG_SCHED_INFO and
 * CONFIG_FAIR_GROUP_SCHED. */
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

/* Returns how long the thread has been runnable since the mark, or 0 if that is unknown. The thread
 * must be runnable and not yet running. */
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
