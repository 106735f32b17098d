/* Finds the isolated CPUs on which a target runs, without interrupting those CPUs
 * (daemon/kernel/timer/isolation.h). The hooks notice a target's task arriving on such a CPU, and
 * scan_cpus() finds the tasks that are already there. */
#pragma once

#include "bpf/select/membership.h"

/* A kernel field that only this file reads. libbpf ignores the "___" suffix of a type's name. */
struct task_struct___isolation {
	int wake_cpu; /* The CPU on which the task runs, or last ran. */
} RELOCATED;

/* This ring exists only to wake the daemon. Its records carry no data. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} arrivals SEC(".maps");

PRIVATE __u8 cpu_marks[MAX_CPUS]; /* enum cpu_mark */
PRIVATE __u32 n_cpus_found_late;  /* CPUs without a timer on which the scan found a target. */

SHARED_INLINE bool is_any_recording(const struct target_set *targets)
{
	struct target_set set = *targets;
	target_set_keep(&set, &control.recording);
	return !target_set_empty(&set);
}

/* Returns whether a recording target selects the task. A task can be migrated from an interrupt, so
 * this uses no scratch buffer. Every CPU has its own kernel threads, so those count only if a
 * target names them by pid or comm. */
SHARED_INLINE bool is_recorded(struct task_struct *task)
{
	if (task->flags & PF_EXITING)
		return false;
	const struct member *member = filter_member(task);
	if (member && is_any_recording(&member->targets))
		return true;
	if (task->flags & PF_KTHREAD)
		return false;
	if (is_any_recording(&control.everything))
		return true;
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	for (int i = 0; i < MAX_CGROUP_DEPTH && cgroup; i++) {
		struct selector_key key = {MATCH_CGROUP_ID, BPF_CORE_READ(cgroup, kn, id)};
		const struct target_set *targets = bpf_map_lookup_elem(&selectors, &key);
		if (targets && is_any_recording(targets))
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

SHARED_INLINE void note_arrival(__u8 *mark)
{
	__u8 nothing = 0;
	*mark = CPU_VISITED;
	bpf_ringbuf_output(&arrivals, &nothing, sizeof(nothing), 0);
}

SHARED_INLINE bool is_watched(const __u8 *mark)
{
	return *mark == CPU_LEFT_ALONE || *mark == CPU_SAMPLED;
}

SHARED_INLINE __u8 *mark_under(struct task_struct *task)
{
	return &bounded_at(cpu_marks, ((struct task_struct___isolation *)task)->wake_cpu);
}

SEC("tp_btf/sched_migrate_task")
int on_migration(__u64 *args)
{
	__u8 *mark = &bounded_at(cpu_marks, args[1]);
	if (is_watched(mark) && is_recorded((void *)args[0]))
		note_arrival(mark);
	return 0;
}

/* A new task is put on its first CPU with no migration. */
SEC("tp_btf/sched_wakeup_new")
int on_first_wakeup(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	__u8 *mark = mark_under(task);
	if (is_watched(mark) && is_recorded(task))
		note_arrival(mark);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_isolated_exec(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	__u8 *mark = &bounded_at(cpu_marks, bpf_get_smp_processor_id());
	struct matching *m = is_watched(mark) ? matching_start(MATCHER_HOOK) : 0;
	if (!m)
		return 0;
	member_join_at_exec(m, args);
	if (is_recorded(task))
		note_arrival(mark);
	return 0;
}

SEC("iter/task")
int scan_cpus(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task)
		return 0;
	__u8 *mark = mark_under(task);
	if (!is_watched(mark) || !is_recorded(task))
		return 0;
	n_cpus_found_late += *mark == CPU_LEFT_ALONE;
	*mark = CPU_VISITED;
	return 0;
}
