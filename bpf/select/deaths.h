/* Reports each process of any target that is killed by a signal. The daemon's incident rules use
 * these reports to pin the slots around a crash. */
#pragma once

#include "bpf/select/membership.h"
#include "bpf/task/cgroups.h"

#define SIGNAL_MASK 0x7f
/* SIGHUP, SIGINT, SIGPIPE and SIGTERM end programs in the ordinary course of things. */
#define ORDINARY_SIGNALS (1ULL << 1 | 1ULL << 2 | 1ULL << 13 | 1ULL << 15)

LOOP_CALLBACK(match_cgroup_of_dead, __u32 level, struct matching **m)
{
	__u64 id = bpf_get_current_ancestor_cgroup_id(level);
	if (id)
		filter_add_matches(&(*m)->targets, MATCH_CGROUP_ID, id);
	return !id;
}

SEC("tp_btf/sched_process_exit")
int on_death(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	__u32 number = task->signal->group_exit_code & SIGNAL_MASK;
	if (!number || task->signal->live.counter ||
	    (number < 64 && ORDINARY_SIGNALS >> number & 1))
		return 0;
	struct matching *m = matching_start(MATCHER_HOOK);
	if (!m)
		return 0;
	m->targets = control.everything;
	match_parent(m, task);
	bpf_loop(MAX_CGROUP_DEPTH, match_cgroup_of_dead, &m, 0);
	target_set_keep(&m->targets, &control.recording);
	if (target_set_empty(&m->targets))
		return 0;

	struct member_record record = {
		.type = RECORD_MEMBER,
		/* The OOM killer leaves this mark on its victim. */
		.event = BPF_CORE_READ(task, signal, oom_mm) ? MEMBER_OOM_KILLED : MEMBER_KILLED,
		.pid = task_id(task->group_leader),
		.time_ns = bpf_ktime_get_ns(),
		.targets = m->targets,
		.signal = number,
		.cgroup_id = task_describe_cgroup(task),
	};
	__builtin_memcpy(record.name, task->group_leader->comm, COMM_SIZE);
	bpf_ringbuf_output(&ring, &record, sizeof(record), ring_flags(false));
	return 0;
}
