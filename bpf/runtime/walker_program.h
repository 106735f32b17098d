/* Makes a runtime's walker a BPF program that dispatch.h can call. A runtime's NAME.bpf.c includes
 * this or stepper_program.h, and nothing else of its object is ever attached. */
#pragma once

#include "arch_task.h"
#include "bpf/runtime/walker.h"

/* The kernel keeps the helpers that read memory for programs under this licence. */
char LICENSE[] SEC("license") = "GPL";

/* The runtime defines this. It runs in an interrupt of the sampled thread, whose frames therefore
 * hold still, though one may be half linked. s->runtime describes the process. */
SHARED_INLINE void walker_run(struct scratch *s);

/* The description in s->runtime, as the runtime's own struct. */
#define walker_description(s, type)                                                            \
	({                                                                                     \
		_Static_assert(sizeof(type) <= sizeof((s)->runtime.description), "too large"); \
		(const type *)(s)->runtime.description;                                        \
	})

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

/* Its section has to be that of on_wait_interrupt(), which calls it. */
SEC("tp_btf/irq_work_entry")
int walk_on_wait(void *ctx)
{
	return walker_enter();
}
