/* Turns a runtime's walker into a BPF program that dispatch.h can call. A runtime's NAME.bpf.c
 * includes either this file or stepper_program.h. The program is entered only by a tail call, and
 * is never attached to an event. */
#pragma once

#include "arch_task.h"
#include "bpf/runtime/walker.h"

/* The helpers that read memory are available only to GPL-compatible programs. */
char LICENSE[] SEC("license") = "GPL";

/* The runtime defines this function. It runs in an interrupt of the sampled thread, so the thread's
 * frames do not change meanwhile, though one may be only half linked. s->runtime describes the
 * process. */
SHARED_INLINE void walker_run(struct scratch *s);

SHARED_INLINE __u64 walker_salt(const struct scratch *s)
{
	return runtime_salt(control.runtime_epoch, s->record.exec_id);
}

/* A salt for ids that are hashes of contents. Processes that were forked from one another and are
 * in one cgroup have the same, so what one worker of a pool has sent serves the others. */
SHARED_INLINE __u64 walker_family_salt(const struct scratch *s)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 program = hash_word(task->mm->start_stack, task->self_exec_id);
	return runtime_salt(control.runtime_epoch, hash_word(program, s->record.cgroup_id));
}

/* Defines `type *name(void)`, which returns this CPU's workspace of at most 32 KiB, or NULL. */
#define WALKER_WORKSPACE(type_, name)                           \
	struct {                                                \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);        \
		__uint(max_entries, 1);                         \
		__type(key, __u32);                             \
		__type(value, type_);                           \
	} name##_map SEC(".maps");                              \
	SHARED_INLINE typeof(type_) *name(void)                 \
	{                                                       \
		__u32 zero = 0;                                 \
		return bpf_map_lookup_elem(&name##_map, &zero); \
	}

SHARED_INLINE int walker_enter(void)
{
	struct scratch *s = scratch_get();
	if (s)
		walker_run(s);
	return 0;
}

SEC("perf_event")
int walk_on_tick(void *ctx)
{
	return walker_enter();
}

/* The section must match that of on_wait_interrupt(), which tail-calls this program. */
SEC("tp_btf/irq_work_entry")
int walk_on_wait(void *ctx)
{
	return walker_enter();
}
