/* The scheduler hooks that sample off-CPU time.
 *
 * A wait is sampled as it ends, which is the first moment at which its length is known. A design
 * that took stacks as threads leave the CPU would have to take them all, or miss the rare long
 * wait.
 *
 * A wait of at least one sampling period is always sent, with its own length. Shorter waits are
 * added up, and for each period of their sum one of them is picked at random and sent with the
 * weight of a whole period. If a CPU still takes too many stacks, its period doubles.
 *
 * The sched_switch hook runs before the thread's address space is switched in, so it cannot read
 * the user stack, and no later hook exists on every kernel. So the hook saves what it knows in
 * struct wait_cpu and makes the CPU interrupt itself. The interrupt arrives as soon as the switch
 * is done, while the thread is still in the kernel, and on_wait_interrupt() finishes the sample. */
#pragma once

#include "bpf/sample.h"
#include "bpf/wait/waiters.h"

/* A CPU's period doubles when it takes more stacks in one window than its quota, which is this
 * minimum plus one for each base period in the window. */
#define WAIT_WINDOW_NS 100000000ULL
#define WAIT_MIN_STACKS_IN_WINDOW 40
#define WAIT_MAX_DOUBLINGS 16

struct wait_cpu {
	__u64 period_ns, base_period_ns;
	__u64 phase_per_ns; /* The share of a period that 1 ns is, in units of 2^-52. */
	__u64 window_ns;
	__u32 n_stacks, quota, n_doublings;

	/* The pending sample, which wait_end() hands to on_wait_interrupt(). */
	__u32 pid; /* In the root namespace; 0 if nothing is pending. */
	__u32 n_frames;
	struct pt_regs regs;
	struct sample_record record;
	__u64 frames[KERNEL_MAX_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct wait_cpu);
} wait_cpu SEC(".maps");

/* Counts, for each CPU, the wake-ups of threads that no target follows. The daemon reads and clears
 * the counts, to judge the overhead of on_waking(). */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} other_wakeups SEC(".maps");

/* One perf event per CPU, which nobody reads. Writing to it makes perf interrupt the CPU, in order
 * to wake a reader. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} interrupters SEC(".maps");

SHARED_INLINE struct wait_cpu *wait_cpu_get(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&wait_cpu, &zero);
}

SHARED_INLINE void wait_adapt_period(struct wait_cpu *c, __u64 now_ns)
{
	__u64 base_ns = control.wait_period_ns;
	if (now_ns - c->window_ns <= WAIT_WINDOW_NS && c->n_stacks <= c->quota &&
	    c->base_period_ns == base_ns)
		return;
	__u64 quota = WAIT_MIN_STACKS_IN_WINDOW + WAIT_WINDOW_NS / base_ns;
	if (c->n_stacks > quota)
		c->n_doublings += c->n_doublings < WAIT_MAX_DOUBLINGS;
	else if (now_ns - c->window_ns > 2 * WAIT_WINDOW_NS && !c->n_stacks)
		c->n_doublings /= 2;
	else if (c->n_stacks < quota / 3)
		c->n_doublings -= c->n_doublings > 0;
	c->n_stacks = 0;
	c->quota = quota;
	c->window_ns = now_ns;
	c->base_period_ns = base_ns;
	c->period_ns = base_ns << c->n_doublings % 32;
	c->phase_per_ns = (1ULL << 52) / c->period_ns;
}

/* Returns the time to record for one part of a wait: its length if that is a period or more, and
 * otherwise either a whole period or 0. */
SHARED_INLINE __u64 wait_weigh(const struct wait_cpu *c, __u64 length_ns, struct thinning_sum *sum)
{
	if (length_ns >= c->period_ns)
		return length_ns;
	__u32 size = length_ns * c->phase_per_ns >> 20;
	return size && thinning_add(sum, size, bpf_get_prandom_u32()) ? c->period_ns : 0;
}

LOOP_CALLBACK(count_next_wait_loss, __u32 id, struct wait_cpu **c)
{
	if (target_set_has(&(*c)->record.targets, id))
		__sync_fetch_and_add(&bounded_at(control.n_lost, id), 1);
	return false;
}

SHARED_INLINE void wait_count_loss(struct wait_cpu *c)
{
	bpf_loop(MAX_TARGETS, count_next_wait_loss, &c, 0);
	c->pid = 0;
}

SHARED_INLINE void wait_end(__u64 *args, struct waiter *w, struct task_struct *task, __u64 now_ns)
{
	struct wait_cpu *c = wait_cpu_get();
	if (!c || now_ns <= w->off_ns)
		return;
	wait_adapt_period(c, now_ns);
	if (!w->woken_ns) {
		w->woken_ns = waiter_woken_ns(w, task, now_ns);
		if (w->woken_ns < control.wakers_from_ns)
			w->waker_tid = WAKER_UNKNOWN;
	}
	if (w->woken_ns < w->off_ns || w->woken_ns > now_ns)
		w->woken_ns = now_ns;
	__u64 blocked_ns = w->woken_ns - w->off_ns, runnable_ns = now_ns - w->woken_ns;
	/* If the scan has reported this wait, its end must always be sent. */
	if (!w->round) {
		blocked_ns = wait_weigh(c, blocked_ns, &w->blocked);
		runnable_ns = wait_weigh(c, runnable_ns, &w->runnable);
	}
	if (!blocked_ns && !runnable_ns)
		return;

	if (c->pid)
		wait_count_loss(c);
	c->n_stacks += !w->round;
	c->pid = task->pid;
	start_record(&c->record, task);
	arch_read_entry(&c->regs, task);
	waiter_describe(w, task, &c->regs, &c->record);
	c->record.time_ns = now_ns;
	c->record.wait.blocked_ns = blocked_ns;
	c->record.wait.runnable_ns = runnable_ns;
	long size = bpf_get_task_stack(task, c->frames, sizeof(c->frames), 0);
	c->n_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	if (bpf_perf_event_output(args, &interrupters, BPF_F_CURRENT_CPU, &c->pid, sizeof(c->pid)) <
	    0)
		wait_count_loss(c);
}

/* Counts a wait as a lost sample, if it would have been sent. Some kernels occasionally skip the
 * sched_switch hook. A thread that leaves the CPU with a wait still open must have resumed unseen,
 * and the stack of that wait is gone. */
SHARED_INLINE void wait_lose(struct waiter *w, struct task_struct *task, __u64 now_ns)
{
	struct wait_cpu *c = wait_cpu_get();
	__s64 length_ns = (__s64)(now_ns - w->off_ns - (task->se.sum_exec_runtime - w->ran_ns));
	if (!c || length_ns <= 0)
		return;
	wait_adapt_period(c, now_ns);
	if (!wait_weigh(c, length_ns, &w->blocked))
		return;
	if (c->pid)
		wait_count_loss(c);
	c->record.targets = w->targets;
	target_set_keep(&c->record.targets, &control.wall);
	wait_count_loss(c);
}

SEC("?tp_btf/sched_switch")
int on_switch(__u64 *args)
{
	struct task_struct *leaving = (void *)args[1], *coming = (void *)args[2];
	struct waiter *out = waiter_of(leaving), *in = waiter_of(coming);
	if (!out && !in)
		return 0;
	__u64 now_ns = bpf_ktime_get_ns();
	if (out) {
		if (out->off_ns)
			wait_lose(out, leaving, now_ns);
		/* Another CPU may have woken it already. */
		__u32 state = leaving->__state;
		bool is_runnable = (bool)args[0] || !state || (state & TASK_WAKING);
		out->off_ns = now_ns;
		out->ran_ns = leaving->se.sum_exec_runtime;
		out->woken_ns = is_runnable ? now_ns : 0;
		out->state = state;
		out->round = out->waker_tid = 0;
		if (!is_runnable)
			queue_mark(&out->queue, leaving);
	}
	if (in && in->off_ns) {
		wait_end(args, in, coming, now_ns);
		in->off_ns = 0;
	}
	return 0;
}

/* Returns whether the thread's blocked time could be sent at any period. If it cannot, the waker
 * need not be recorded. */
SHARED_INLINE bool wait_may_be_sent(const struct waiter *w)
{
	/* In units of 2^-20 of a period, rounded down. */
	__u64 room = w->blocked.room >> 12;
	return w->round || w->woken_ns - w->off_ns >= room * control.wait_period_ns >> 20;
}

/* Notes when a thread is woken, and by whom. Just entering this hook adds overhead to every wake-up
 * on the host, so the daemon detaches it for a while if there are many (waits_pace()). On a kernel
 * without run queue statistics the hook is the only source of wake-up times, so nothing is counted
 * there and it stays attached. */
SEC("?tp_btf/sched_waking")
int on_waking(__u64 *args)
{
	struct task_struct *woken = (void *)args[0];
	struct waiter *w = waiter_of(woken);
	if (!w && queue_is_counted(woken)) {
		__u32 zero = 0;
		__u64 *n = bpf_map_lookup_elem(&other_wakeups, &zero);
		if (n)
			++*n;
	}
	if (!w || w->woken_ns)
		return 0;
	w->woken_ns = bpf_ktime_get_ns();
	if (!wait_may_be_sent(w))
		return 0;
	struct task_struct *waker = bpf_get_current_task_btf();
	if (waker->pid && arch_is_own_work(waker, args)) {
		w->waker_tid = task_id(waker);
		__builtin_memcpy(w->waker_name, waker->comm, COMM_SIZE);
	}
	return 0;
}

/* Adds the user stack to the pending sample and sends it. The timer cannot interrupt this hook, so
 * it can use the same scratch buffer as on_sample(). */
SEC("?tp_btf/irq_work_entry")
int on_wait_interrupt(__u64 *args)
{
	struct wait_cpu *c = wait_cpu_get();
	struct scratch *s = c && c->pid ? scratch_get() : 0;
	struct task_struct *task = bpf_get_current_task_btf();
	if (!s)
		return 0;
	/* Half of the ring is reserved for on-CPU samples. */
	if ((__u32)task->pid != c->pid ||
	    bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > 2 * control.ring_wake_bytes) {
		wait_count_loss(c);
		return 0;
	}
	c->pid = 0;
	s->record = c->record;
	bool has_user_stack = start_stacks(s, task);
	bpf_probe_read_kernel(s->frames, sizeof(c->frames), c->frames);
	s->n_frames = c->n_frames;
	stack_to_own_map(s, &s->record.kernel, 0);
	if (has_user_stack && arch_same_place(&s->regs, &c->regs))
		take_user_by_tables(args, &wait_walkers, s);
	else if (has_user_stack)
		s->record.end = WALK_UNREADABLE;
	send_sample(s);
	return 0;
}
