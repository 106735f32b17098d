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
