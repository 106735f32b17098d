/* Samples waits as they end, which is the first moment at which their length is known. Taking
 * stacks as threads leave the CPU would have to take them all, or miss the rare long wait.
 *
 * A wait of a period or more is always sent, with its own length. Shorter ones add up, and for each
 * period one of them is drawn and sent in the name of all. Where that is still too many, the period
 * grows.
 *
 * The scheduler's hook runs before the thread's memory is switched in, and no later one exists on
 * every kernel. So the hook has the CPU interrupt itself: that interrupt comes as soon as the
 * switch is done, in the thread, before it has left the kernel. */
#pragma once

#include "bpf/sample.h"
#include "bpf/wait/waiters.h"

/* On each CPU, so many stacks are taken in a window before the period doubles. */
#define WAIT_WINDOW_NS 100000000ULL
#define WAIT_MIN_STACKS_IN_WINDOW 40
#define WAIT_MAX_DOUBLINGS 16

struct wait_cpu {
	__u64 period_ns, base_period_ns;
	__u64 phase_per_ns; /* In 2^-52 of a sample. */
	__u64 window_ns;
	__u32 n_stacks, quota, n_doublings;

	/* From the hook to the interrupt. */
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

/* How many threads that are not followed each CPU has woken. The daemon reads and clears it. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} other_wakeups SEC(".maps");

/* Events that nobody reads. Writing to one makes perf interrupt the CPU, to wake its reader. */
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
	/* The daemon has to hear of the end of a wait that the scan has told it of. */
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

/* Some kernels skip the hook now and then. A thread that leaves the CPU with a wait still open came
 * back unseen, and the stack of that wait is gone. */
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

/* Whether wait_weigh() could take the time that it was blocked, at any period. */
SHARED_INLINE bool wait_may_be_sent(const struct waiter *w)
{
	/* In 2^-20 of a period, and rounded down. */
	__u64 room = w->blocked.room >> 12;
	return w->round || w->woken_ns - w->off_ns >= room * control.wait_period_ns >> 20;
}

/* Merely entering this costs each wake-up on the host, so the daemon rests it where there are many.
 * It must not where the time of a wake-up cannot be had otherwise. */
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

/* No timer can come in between, so this shares the scratch of on_sample(). */
SEC("?tp_btf/irq_work_entry")
int on_wait_interrupt(__u64 *args)
{
	struct wait_cpu *c = wait_cpu_get();
	struct scratch *s = c && c->pid ? scratch_get() : 0;
	struct task_struct *task = bpf_get_current_task_btf();
	if (!s)
		return 0;
	/* Half of the ring is kept for the CPU's samples. */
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
