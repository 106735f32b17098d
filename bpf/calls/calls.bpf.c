/* The BPF program that counts function calls with uprobes. The daemon loads a separate instance for
 * each count (daemon/kernel/calls/call_counter.h). An instance shares the sampling program's
 * `members` and `selectors` maps, which say which tasks belong to which target. A uprobe's handler
 * can be preempted, so this program cannot use a per-CPU scratch buffer. */
#include "arch_task.h"
#include "bpf/select/filter.h"
#include "bpf/shared/call_records.h"
#include "bpf/task/task.h"

char LICENSE[] SEC("license") = "GPL";

#define TASK_INTERRUPTIBLE 0x0001
#define SIGNAL_GROUP_EXIT 0x0004

/* Kernel fields that only this program reads. libbpf ignores the "___" suffix of a type's name. */
struct mm_struct___calls {
	unsigned long exec_vm;
} RELOCATED;

struct signal_struct___calls {
	unsigned int flags;
} RELOCATED;

struct task_struct___calls {
	unsigned int ptrace;
	struct task_struct *parent;
} RELOCATED;

const volatile __u32 target_id;
const volatile bool selects_everything, selects_cgroup;

/* Both arrays are indexed by probe number. */
struct probe_hits hits[CALLS_MAX_PROBES];
struct entry_probe entry_probes[CALLS_MAX_PROBES];
__u64 n_interpreted_missed, n_starts;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, CALLS_MAX_INTERPRETED);
	__type(key, struct interpreted_callee);
	__type(value, __u64);
} interpreted_calls SEC(".maps");

SHARED_INLINE bool in_wanted_cgroup(struct task_struct *task)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	for (int i = 0; i < MAX_CGROUP_DEPTH && cgroup; i++) {
		struct selector_key key = {MATCH_CGROUP_ID, BPF_CORE_READ(cgroup, kn, id)};
		const struct target_set *targets = bpf_map_lookup_elem(&selectors, &key);
		if (targets && target_set_has(targets, target_id))
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

SHARED_INLINE bool is_wanted(struct task_struct *task)
{
	if (selects_everything)
		return true;
	if (selects_cgroup)
		return in_wanted_cgroup(task);
	const struct member *member = filter_member(task);
	return member && target_set_has(&member->targets, target_id);
}

/* Writes a struct call_task for each thread that belongs to the target or is being traced. */
SEC("iter/task")
int list_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	if (!task || !task_has_user_space(task) || (task->flags & PF_EXITING) ||
	    (((struct signal_struct___calls *)task->signal)->flags & SIGNAL_GROUP_EXIT))
		return 0;
	struct task_struct___calls *more = (void *)task;
	struct call_task listed = {.is_wanted = is_wanted(task), .is_traced = more->ptrace != 0};
	if (!listed.is_wanted && !listed.is_traced)
		return 0;
	listed.pid = task_id(task->group_leader);
	listed.tid = task_id(task);
	listed.exec_id = task_exec_id(task);
	listed.cpu_ns = task->se.sum_exec_runtime;
	listed.n_code_pages = ((struct mm_struct___calls *)task->mm)->exec_vm;
	listed.is_asleep = task->__state & TASK_INTERRUPTIBLE;
	if (listed.is_traced)
		BPF_CORE_READ_STR_INTO(&listed.tracer_name, more, parent, comm);
	bpf_seq_write(ctx->meta->seq, &listed, sizeof(listed));
	return 0;
}

/* These two hooks count forks and execs, since a process may start and exit between two runs of
 * list_tasks(). They are attached after the hooks of bpf/select/membership.h, and so run after
 * them. */
SEC("tp_btf/sched_process_fork")
int on_counted_fork(__u64 *args)
{
	struct task_struct *parent = (void *)args[0], *child = (void *)args[1];
	if (child->pid == child->tgid && !(child->flags & PF_KTHREAD) && is_wanted(parent))
		__sync_fetch_and_add(&n_starts, 1);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int on_counted_exec(__u64 *args)
{
	if (is_wanted((void *)args[0]))
		__sync_fetch_and_add(&n_starts, 1);
	return 0;
}

SHARED_INLINE __u64 probe_index(struct pt_regs *ctx)
{
	return bounded_modulo(bpf_get_attach_cookie(ctx), CALLS_MAX_PROBES);
}

/* Counts the hit if it belongs to the target, and returns whether it did. The process may have left
 * the target. Also, if two processes share their memory, the link of each runs for the hits of
 * both, so the pid is compared with the one in the link's cookie. */
SHARED_INLINE bool count_hit(struct pt_regs *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	if (task_id(task->group_leader) != bpf_get_attach_cookie(ctx) >> CALLS_COOKIE_PID_SHIFT ||
	    !is_wanted(task))
		return false;
	__sync_fetch_and_add(&hits[probe_index(ctx)].n, 1);
	return true;
}

SEC("uprobe")
int on_call(struct pt_regs *ctx)
{
	count_hit(ctx);
	return 0;
}

SHARED_INLINE __u64 read_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* Reads the string that word `number` of struct pt_regs points to. Returns false if the string
 * cannot be read or may have been truncated. */
SHARED_INLINE bool read_argument(char *text, __u32 size, struct pt_regs *ctx, __u64 number)
{
	void *address;
	bpf_probe_read_kernel(&address, sizeof(address), (__u64 *)ctx + number);
	long length = bpf_probe_read_user_str(text, size, address);
	return length > 0 && length < size;
}

/* Identifies the interpreted function that is being entered. Name and file alone do not tell two
 * methods in one file apart, so the first line is needed too. It is read through the frame, because
 * the line that the probe itself reports is the one at which a generator resumes. */
SHARED_INLINE bool read_callee(struct interpreted_callee *callee, struct pt_regs *ctx)
{
	const struct entry_probe *p = &entry_probes[probe_index(ctx)];
	__u64 thread = read_word(arch_probe_address(ctx) + p->thread_from_probe);
	if (read_word(thread + p->thread_id) != arch_pthread_self(bpf_get_current_task_btf()))
		return false;
	callee->runtime = p->runtime;
	__u64 code = read_word(read_word(thread + p->thread_frame) + p->frame_code);
	return bpf_probe_read_user(&callee->first_line, sizeof(callee->first_line),
				   (void *)(code + p->code_first_line)) == 0 &&
	       read_argument(callee->name, sizeof(callee->name), ctx, p->name_register) &&
	       read_argument(callee->file, sizeof(callee->file), ctx, p->file_register);
}

SHARED_INLINE __u64 *find_count(const struct interpreted_callee *callee)
{
	__u64 zero = 0, *count = bpf_map_lookup_elem(&interpreted_calls, callee);
	if (count)
		return count;
	bpf_map_update_elem(&interpreted_calls, callee, &zero, BPF_NOEXIST);
	return bpf_map_lookup_elem(&interpreted_calls, callee);
}

SEC("uprobe")
int on_interpreted_call(struct pt_regs *ctx)
{
	if (!count_hit(ctx))
		return 0;
	struct interpreted_callee callee = {};
	__u64 *count = read_callee(&callee, ctx) ? find_count(&callee) : 0;
	if (count)
		__sync_fetch_and_add(count, 1);
	else
		__sync_fetch_and_add(&n_interpreted_missed, 1);
	return 0;
}
