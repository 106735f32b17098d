/* Reports which executable a process of a target runs, and what has started it: at each exec, and
 * for all processes when the daemon asks. The daemon finds deploys by these reports. Samples would
 * not do, since a service that is nearly idle may start without one. */
#pragma once

#include "bpf/select/membership.h"
#include "bpf/shared/program_records.h"
#include "bpf/task/cgroups.h"

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
} RELOCATED;

/* An inode's modification time was renamed in Linux 6.7, and split in 6.11. */
struct inode___program {
	unsigned long i_ino;
	long long i_size;
	struct timespec64 i_mtime;
} RELOCATED;

struct inode___renamed {
	struct timespec64 __i_mtime; /* NOLINT(*-reserved-identifier): the kernel's name for it. */
} RELOCATED;

struct inode___split {
	long long i_mtime_sec;
	__u32 i_mtime_nsec;
} RELOCATED;

struct file___program {
	struct inode___program *f_inode;
} RELOCATED;

/* Indexed by enum matcher. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct program_record);
} program_scratch SEC(".maps");

SHARED_INLINE __u64 program_mtime_ns(struct inode___program *inode)
{
	struct inode___split *split = (void *)inode;
	struct inode___renamed *renamed = (void *)inode;
	if (bpf_core_field_exists(split->i_mtime_sec))
		return BPF_CORE_READ(split, i_mtime_sec) * 1000000000ULL +
		       BPF_CORE_READ(split, i_mtime_nsec);
	if (bpf_core_field_exists(renamed->__i_mtime))
		return BPF_CORE_READ(renamed, __i_mtime.tv_sec) * 1000000000ULL +
		       BPF_CORE_READ(renamed, __i_mtime.tv_nsec);
	return BPF_CORE_READ(inode, i_mtime.tv_sec) * 1000000000ULL +
	       BPF_CORE_READ(inode, i_mtime.tv_nsec);
}

SHARED_INLINE void program_read_name(char *name, struct task_struct *task)
{
	bpf_probe_read_kernel_str(name, PROGRAM_NAME_SIZE,
				  BPF_CORE_READ(task, mm, exe_file, f_path.dentry, d_name.name));
}

LOOP_CALLBACK(match_program_cgroup, __u32 unused, struct matching **context)
{
	struct matching *m = *context;
	struct cgroup *cgroup = (void *)m->cgroup;
	filter_add_matches(&m->targets, MATCH_CGROUP_ID, cgroup_id_of(cgroup));
	m->cgroup = (__u64)BPF_CORE_READ(cgroup, self.parent, cgroup);
	return !m->cgroup;
}

SHARED_INLINE void program_describe_ancestors(struct program_record *r, struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	struct task_struct *at = task;
#pragma unroll
	for (int i = 0; i < PROGRAM_MAX_ANCESTORS; i++) {
		at = at->real_parent;
		struct program_ancestor *a = &r->ancestors[i];
		const struct member *member = filter_member(at);
		if (member)
			a->members = member->targets;
		a->is_in_same_cgroup = BPF_CORE_READ(at, cgroups, dfl_cgrp) == cgroup;
		if (!member && !a->is_in_same_cgroup)
			break;
		a->start_ns = at->group_leader->start_time;
		program_read_name(a->name, at);
	}
}

/* Returns the record of the task's process, or NULL if no target wants it. */
SHARED_INLINE struct program_record *program_describe(__u32 matcher, struct task_struct *task)
{
	struct file___program *exe = (void *)BPF_CORE_READ(task, mm, exe_file);
	struct program_record *r = bpf_map_lookup_elem(&program_scratch, &matcher);
	struct matching *m = matching_start(matcher);
	if (!exe || !r || !m)
		return 0;
	match_parent(m, task);
	r->members = m->targets;
	target_set_add(&m->targets, &control.everything);
	m->cgroup = (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp);
	if (!target_set_empty(&control.by_cgroup))
		bpf_loop(MAX_CGROUP_DEPTH, match_program_cgroup, &m, 0);
	target_set_keep(&m->targets, &control.recording);
	if (target_set_empty(&m->targets))
		return 0;

	__builtin_memset(r->ancestors, 0, sizeof(r->ancestors));
	program_describe_ancestors(r, task);
	/* Most processes are too far from the top of their service to be its program. */
	if (target_set_empty(&r->members) &&
	    r->ancestors[PROGRAM_MAX_ANCESTORS - 1].is_in_same_cgroup)
		return 0;
	struct inode___program *inode = BPF_CORE_READ(exe, f_inode);
	r->type = RECORD_PROGRAM;
	r->pid = task_id(task->group_leader);
	r->time_ns = r->process_start_ns = task->group_leader->start_time;
	r->cgroup_id = task_describe_cgroup(task);
	r->targets = m->targets;
	program_read_name(r->name, task);
	r->inode = BPF_CORE_READ(inode, i_ino);
	r->size = BPF_CORE_READ(inode, i_size);
	r->mtime_ns = program_mtime_ns(inode);
	return r;
}

SEC("tp_btf/sched_process_exec")
int on_program(__u64 *args)
{
	struct matching *m = matching_start(MATCHER_HOOK);
	if (!m)
		return 0;
	if (!target_set_empty(&control.by_member))
		member_join_at_exec(m, args);
	struct program_record *r = program_describe(MATCHER_HOOK, (void *)args[0]);
	if (!r)
		return 0;
	r->time_ns = bpf_ktime_get_ns();
	/* When the daemon is behind, the room is kept for samples. */
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= 2 * control.ring_wake_bytes ||
	    bpf_ringbuf_output(&ring, r, sizeof(*r), ring_flags(false)) < 0)
		__sync_fetch_and_add(&control.n_execs_lost, 1);
	return 0;
}

SEC("iter/task")
int scan_programs(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task || task->pid != task->tgid)
		return 0;
	/* A worker adds nothing to the parent that it was forked from. */
	struct task_struct *parent = task->real_parent;
	if ((task->flags & PF_FORKNOEXEC) &&
	    BPF_CORE_READ(parent, mm, exe_file) == BPF_CORE_READ(task, mm, exe_file) &&
	    BPF_CORE_READ(parent, cgroups) == BPF_CORE_READ(task, cgroups))
		return 0;
	struct program_record *r = program_describe(MATCHER_SCAN, task);
	if (r)
		bpf_seq_write(ctx->meta->seq, r, sizeof(*r));
	return 0;
}
