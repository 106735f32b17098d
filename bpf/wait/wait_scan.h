/* Lists the threads that are off-CPU at the end of each slot.
 *
 * The hooks in wait_hooks.h report a wait only when it ends. This scan makes a wait visible while
 * it lasts, and finds the waits that began before the recording did. BPF cannot read another task's
 * memory from here, so it sends the registers, and the daemon copies the stack itself.
 *
 * The stack is sent once for each wait. waiter.round records that it has been, so later scans send
 * only a struct waiting_thread, and wait_end() knows that it must report the end. */
#pragma once

#include "bpf/sample.h"
#include "bpf/wait/waiters.h"

/* How many stacks of waiting threads the daemon has room for, and how many this scan has sent for
 * each target. */
PRIVATE __s32 scan_n_free;
PRIVATE __s32 scan_n_sent[MAX_TARGETS];

/* The sampling interrupt can arrive during the scan, so the scan has its own scratch buffer. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scan_scratch SEC(".maps");

SHARED_INLINE long scan_send_stack(struct seq_file *out, struct waiting_thread *head,
				   const struct waiter *w, struct task_struct *task)
{
	__u32 zero = 0;
	struct scratch *s = bpf_map_lookup_elem(&scan_scratch, &zero);
	if (!s)
		return -1;
	start_record(&s->record, task);
	arch_read_entry(&s->regs, task);
	__u64 stacks[3] = {0, 0, 0}; /* The last fields of struct waiting_stack. */
	if (start_stacks(s, task)) {
		s->record.end = arch_can_unwind(s) ? WALK_UNKNOWN_CODE : WALK_NO_RULE;
		stacks[0] = arch_stack_top(task);
		stacks[1] = arch_pthread_self(task);
		stacks[2] = task->sas_ss_size;
	}
	waiter_describe(w, task, &s->regs, &s->record);
	s->record.wait.off_ns = head->off_ns;
	s->record.wait.blocked_ns = s->record.wait.runnable_ns = 0;

	const __u32 room = KERNEL_MAX_FRAMES * sizeof(__u64);
	long taken = bpf_get_task_stack(task, s->frames, room, 0);
	__u64 size = bounded_to(taken > 0 ? taken : 0, room);
	head->size += sizeof(struct waiting_stack) + size;
	return bpf_seq_write(out, head, sizeof(*head)) |
	       bpf_seq_write(out, &s->record, sizeof(s->record)) |
	       bpf_seq_write(out, &s->copy.state, sizeof(s->copy.state)) |
	       bpf_seq_write(out, stacks, sizeof(stacks)) | bpf_seq_write(out, s->frames, size);
}

/* Takes room for one stack, if the thread's first target has not used up its share: 7/8 of the room
 * that the others leave. A thread that is refused is tried again by the next scan, and until then
 * its wait counts as a lost sample in each slot. */
SHARED_INLINE bool scan_take_room(struct matching *m)
{
	m->left = m->targets;
	__s32 *n_sent = &bounded_at(scan_n_sent, target_set_pop(&m->left));
	if (*n_sent >= 7 * scan_n_free)
		return false;
	++*n_sent;
	scan_n_free--;
	return true;
}

SHARED_INLINE void scan_put_off(struct seq_file *out, const struct waiting_thread *head,
				struct waiter *w)
{
	__u32 zero = 0;
	struct scratch *s = bpf_map_lookup_elem(&scan_scratch, &zero);
	w->round = ~control.wait_round;
	if (s && bpf_seq_write(out, head, sizeof(*head)) == 0) {
		s->record.targets = head->targets;
		filter_count_loss(s);
	}
}

SEC("?iter/task")
int scan_waiters(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct matching *m = matching_start(MATCHER_SCAN);
	struct waiter *w = task && m && !(task->flags & PF_EXITING) ? waiter_enrol(m, task) : 0;
	/* on_cpu is read as a bit field because its size differs between kernels. */
	if (!w || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return 0;
	__u64 now_ns = bpf_ktime_get_ns(), off_ns = w->off_ns;
	if (!off_ns) {
		w->state = task->__state;
		w->woken_ns = w->state ? 0 : now_ns;
		queue_mark(&w->queue, task);
		w->ran_ns = task->se.sum_exec_runtime;
		w->off_ns = off_ns = now_ns;
	} else if (!w->round && (__s64)(now_ns - off_ns) < (__s64)control.wait_period_ns) {
		return 0;
	}

	__u64 woken_ns = task->__state ? w->woken_ns : waiter_woken_ns(w, task, now_ns);
	bool is_unseen = woken_ns && !w->woken_ns && woken_ns < control.wakers_from_ns;
	struct waiting_thread head = {
		.size = sizeof(head),
		.tid = task_id(task),
		.off_ns = off_ns,
		.woken_ns = woken_ns,
		.targets = m->targets,
		.waker_tid = is_unseen ? WAKER_UNKNOWN : w->waker_tid,
	};
	__builtin_memcpy(head.waker_name, w->waker_name, COMM_SIZE);
	__u32 round = __sync_lock_test_and_set(&w->round, control.wait_round);
	/* If the thread has just resumed, wait_end() may have missed the new round, and the daemon
	 * would never hear that the wait ended. So the wait is not reported. */
	if (*(volatile __u64 *)&w->off_ns != off_ns)
		w->round = 0;
	else if (round == control.wait_round)
		bpf_seq_write(ctx->meta->seq, &head, sizeof(head));
	else if (!scan_take_room(m))
		scan_put_off(ctx->meta->seq, &head, w);
	else if (scan_send_stack(ctx->meta->seq, &head, w, task) != 0)
		w->round = ~control.wait_round; /* The kernel retries with an empty buffer. */
	return 0;
}
