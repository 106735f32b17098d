/* Tracks which processes and cgroups belong to targets.
 *
 * A process that a pid, comm or exe target selects is a "member", and has an entry in the `members`
 * map. The hooks here decide membership at the moment that a process forks, calls exec or is
 * renamed, and match a cgroup at the moment that it is created. If the daemon decided instead, it
 * would miss the first samples of each process, and short-lived processes altogether.
 *
 * Names and paths are compared by their hashes, which are keys of the `selectors` map. A child
 * inherits its parent's targets, and membership lasts until the process is gone.
 * bpf/shared/member_counts.h describes what happens when the table is full. */
#pragma once

#include "bpf/select/filter.h"
#include "bpf/task/cgroups.h"
#include "bpf/task/task.h"

#define MAX_PATH_DEPTH 64

PRIVATE struct member_counts member_counts;
/* The cgroup id that on_cgroup_mkdir() last added for each target, or 0. */
PRIVATE __u64 made_cgroups[MAX_TARGETS];

struct linux_binprm {
	const char *interp; /* The path that exec was given; for a script, its interpreter's. */
} RELOCATED;

/* The workspace for matching a task against the selectors. Hashing a name needs more room than the
 * BPF stack has to spare. It is separate from struct scratch, because the sampling interrupt can
 * arrive in the middle of a match. */
struct matching {
	struct hash_text block;
	struct target_set targets, left;
	__u64 dentry, mount, cgroup, hash;
	__s32 n_free, step;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 3);
	__type(key, __u32);
	__type(value, struct matching);
} matching SEC(".maps");

/* Each context has its own workspace on each CPU: the scan can be preempted by a task that runs a
 * hook, and tasks are freed in a soft interrupt. */
enum matcher {
	MATCHER_HOOK,
	MATCHER_SCAN,
	MATCHER_FREE,
};

SHARED_INLINE struct matching *matching_start(__u32 matcher)
{
	struct matching *m = bpf_map_lookup_elem(&matching, &matcher);
	if (m)
		m->targets = (struct target_set){};
	return m;
}

static __noinline void hash_kernel_text(struct matching *m, const void *text, __u32 size)
{
	__builtin_memset(&m->block, 0, sizeof(m->block));
	bpf_probe_read_kernel_str(m->block.text, size, text);
	m->hash = hash_text(m->hash, &m->block);
}

SHARED_INLINE void match_text(struct matching *m, enum selector_type type, const char *text)
{
	m->hash = 0;
	/* Exec passes the whole file name, of which the task keeps only the start. */
	hash_kernel_text(m, text, type == MATCH_COMM ? COMM_SIZE : sizeof(m->block));
	filter_add_matches(&m->targets, type, m->hash);
}

LOOP_CALLBACK(hash_next_component, __u32 unused, struct matching **context)
{
	struct matching *m = *context;
	struct dentry *dentry = (void *)m->dentry;
	struct mount *mount = (void *)m->mount;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		m->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		m->mount = (__u64)BPF_CORE_READ(mount, mnt_parent);
		return m->mount == (__u64)mount;
	}
	m->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	if (m->dentry == (__u64)dentry)
		return true;
	hash_kernel_text(m, BPF_CORE_READ(dentry, d_name.name), sizeof(m->block));
	return false;
}

/* Adds the targets that select the task's executable. It is matched by path and not by inode, so
 * that a target keeps working when its program is upgraded. */
SHARED_INLINE void match_exe(struct matching *m, struct task_struct *task)
{
	struct file *exe = BPF_CORE_READ(task, mm, exe_file);
	if (target_set_empty(&control.by_exe) || !exe)
		return;
	m->dentry = (__u64)BPF_CORE_READ(exe, f_path.dentry);
	m->mount = (__u64)BPF_CORE_READ(exe, f_path.mnt) - bpf_core_field_offset(struct mount, mnt);
	m->hash = 0;
	bpf_loop(MAX_PATH_DEPTH, hash_next_component, &m, 0);
	filter_add_matches(&m->targets, MATCH_EXE, m->hash);
}

SHARED_INLINE void match_parent(struct matching *m, struct task_struct *parent)
{
	const struct member *member = filter_member(parent);
	if (member)
		target_set_add(&m->targets, &member->targets);
}

SHARED_INLINE void member_report(enum member_event event, __u64 pid,
				 const struct target_set *targets, __u64 cpu_ns, __u64 cgroup_id)
{
	struct member_record record = {
		.type = RECORD_MEMBER,
		.event = event,
		.pid = pid,
		.time_ns = bpf_ktime_get_ns(),
		.cpu_ns = cpu_ns,
		.targets = *targets,
		.cgroup_id = cgroup_id,
	};
	/* If this is lost, the daemon learns of the process from its first sample. */
	bpf_ringbuf_output(&ring, &record, sizeof(record), ring_flags(event == MEMBER_CGROUP));
}

/* The CPU time of the task and of its process's threads that are gone. */
SHARED_INLINE __u64 member_cpu_ns(struct task_struct *task)
{
	return task->signal->sum_sched_runtime + task->se.sum_exec_runtime;
}

LOOP_CALLBACK(admit_next_target, __u32 unused, struct matching **context)
{
	struct matching *m = *context;
	__u64 id = target_set_pop(&m->left);
	if (id >= MAX_TARGETS)
		return true;
	if (m->n_free > 0 &&
	    bounded_at(member_counts.by_target, id) < m->n_free * MEMBERS_FOR_EACH_FREE)
		return false;
	target_set_put(&m->targets, id, false);
	bounded_at(member_counts.is_missing, id) = bounded_at(member_counts.is_news, id) = true;
	__sync_fetch_and_add(&control.n_members_refused, 1);
	return false;
}

/* Removes from m->targets the targets that may not add a process when `n_free` places are left, and
 * notes the refusal for the daemon. */
SHARED_INLINE void member_admit(struct matching *m, __s32 n_free)
{
	m->left = m->targets;
	m->n_free = n_free;
	bpf_loop(MAX_TARGETS, admit_next_target, &m, 0);
}

LOOP_CALLBACK(count_next_target, __u32 unused, struct matching **m)
{
	__u64 id = target_set_pop(&(*m)->left);
	if (id >= MAX_TARGETS)
		return true;
	__sync_fetch_and_add(&bounded_at(member_counts.by_target, id), (*m)->step);
	__sync_fetch_and_add(&member_counts.total, (*m)->step);
	return false;
}

/* Adds `step` to the counts of the targets in m->left. */
SHARED_INLINE void member_count(struct matching *m, __s32 step)
{
	m->step = step;
	bpf_loop(MAX_TARGETS, count_next_target, &m, 0);
}

SHARED_INLINE void member_remove(struct matching *m, __u32 tgid, const struct member *member)
{
	m->left = member->targets;
	if (bpf_map_delete_elem(&members, &tgid) == 0)
		member_count(m, -1);
}

/* Creates the process's entry, with m->targets. An entry may be left from an earlier process that
 * had the same pid and has not been freed yet. */
SHARED_INLINE bool member_add(struct matching *m, struct task_struct *task, __u32 pid)
{
	__u32 tgid = task->tgid;
	const struct member *old = bpf_map_lookup_elem(&members, &tgid);
	if (old)
		member_remove(m, tgid, old);
	struct member added = {m->targets, task->group_leader->start_time, pid};
	return bpf_map_update_elem(&members, &tgid, &added, BPF_ANY) == 0;
}

/* Makes the task's process a member of the targets in m->targets, as far as there is room, and
 * reports that to the daemon. */
SHARED_INLINE void member_join(struct matching *m, struct task_struct *task)
{
	struct member *member = filter_member(task);
	target_set_keep(&m->targets, &control.by_member);
	if (member)
		target_set_remove(&m->targets, &member->targets);
	if (target_set_empty(&m->targets))
		return;

	__u32 pid = task_id(task->group_leader);
	if (!pid)
		return;
	member_admit(m, member_counts.max - member_counts.total);
	if (target_set_empty(&m->targets))
		return;
	if (member) {
		target_set_add(&member->targets, &m->targets);
	} else if (!member_add(m, task, pid)) {
		member_admit(m, 0);
		return;
	}
	m->left = m->targets;
	member_count(m, 1);
	__sync_fetch_and_add(&control.n_joined, 1);
	member_report(MEMBER_JOINED, pid, &m->targets,
		      task->signal->nr_threads == 1 ? member_cpu_ns(task) : CPU_UNKNOWN,
		      task_describe_cgroup(task));
}

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *args)
{
	struct task_struct *parent = (void *)args[0], *child = (void *)args[1];
	struct matching *m = matching_start(MATCHER_HOOK);
	if (m && child->pid == child->tgid) {
		match_parent(m, parent);
		member_join(m, child);
	}
	return 0;
}

/* Adds the task to the targets that select the program that it has just started. `args` are those
 * of the tracepoint. Other hooks on exec call this too, since they may run before on_exec(). */
SHARED_INLINE void member_join_at_exec(struct matching *m, __u64 *args)
{
	struct task_struct *task = (void *)args[0];
	match_exe(m, task);
	/* Also match the path that exec was given: it may be a symlink that was pointed at
	 * a new release a moment ago, before the daemon could resolve it again. */
	if (!target_set_empty(&control.by_exe))
		match_text(m, MATCH_EXE, ((struct linux_binprm *)args[2])->interp);
	member_join(m, task);
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *args)
{
	struct matching *m = matching_start(MATCHER_HOOK);
	if (m)
		member_join_at_exec(m, args);
	return 0;
}

/* Exec renames the task too. */
SEC("tp_btf/task_rename")
int on_rename(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	struct matching *m = matching_start(MATCHER_HOOK);
	if (m && task->pid == task->tgid) {
		match_text(m, MATCH_COMM, (const char *)args[1]);
		member_join(m, task);
	}
	return 0;
}

/* Reports a member's CPU time as soon as its last thread exits. on_free() later reports the final
 * figure, which includes the work of exiting. */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	if (task->signal->live.counter)
		return 0;
	const struct member *member = filter_member(task);
	if (member) {
		__u64 leader_ns =
			task->pid == task->tgid ? 0 : task->group_leader->se.sum_exec_runtime;
		member_report(MEMBER_EXITING, member->pid, &member->targets,
			      member_cpu_ns(task) + leader_ns, task_describe_cgroup(task));
	}
	return 0;
}

/* A process's leader is the last of its threads to be freed. */
SEC("tp_btf/sched_process_free")
int on_free(__u64 *args)
{
	struct task_struct *task = (void *)args[0];
	const struct member *member = task->pid == task->tgid ? filter_member(task) : 0;
	struct matching *m = member ? matching_start(MATCHER_FREE) : 0;
	if (m) {
		member_report(MEMBER_GONE, member->pid, &member->targets,
			      task->signal->sum_sched_runtime, 0);
		member_remove(m, task->tgid, member);
	}
	return 0;
}

/* Applies the hooks' rules to the tasks that are already running. The daemon repeats the scan until
 * no more processes join, so that it reaches every generation of descendants. */
SEC("iter/task")
int scan_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct matching *m = matching_start(MATCHER_SCAN);
	if (!task || !m || !task->signal->live.counter)
		return 0;
	filter_add_matches(&m->targets, MATCH_PID, task_id(task));
	match_parent(m, task->real_parent);
	match_text(m, MATCH_COMM, task->group_leader->comm);
	match_exe(m, task);
	member_join(m, task);
	return 0;
}

/* Matches a new cgroup by its path. A systemd unit gets a new cgroup, with a new id, each time it
 * starts. */
SHARED_INLINE void match_new_cgroup(struct matching *m, struct cgroup *cgroup, const char *path)
{
	match_text(m, MATCH_CGROUP_PATH, path);
	struct selector_key key = {.type = MATCH_CGROUP_ID, .value = cgroup->kn->id};
	if (target_set_empty(&m->targets))
		return;
	/* The previous cgroup at this path is gone, so remove its id here. If that were left to the
	 * daemon, a unit that keeps restarting could fill the map while the daemon is stalled. */
	m->left = m->targets;
	__u64 *made = &bounded_at(made_cgroups, target_set_pop(&m->left));
	struct selector_key old = {.type = MATCH_CGROUP_ID, .value = *made};
	bpf_map_delete_elem(&selectors, &old);
	*made = key.value;
	bpf_map_update_elem(&selectors, &key, &m->targets, BPF_ANY);
	member_report(MEMBER_CGROUP, key.value, &m->targets, CPU_UNKNOWN, 0);
}

SEC("tp_btf/cgroup_mkdir")
int on_cgroup_mkdir(__u64 *args)
{
	struct cgroup *cgroup = (void *)args[0];
	struct matching *m = matching_start(MATCHER_HOOK);
	if (!m || cgroup->root->hierarchy_id != 0)
		return 0;
	match_new_cgroup(m, cgroup, (const char *)args[1]);
	/* The daemon matches globs. Told now, it is usually done before the first process comes. */
	if (!target_set_empty(&control.by_path_glob))
		cgroup_describe((__u64)BPF_CORE_READ(cgroup, self.cgroup));
	return 0;
}
