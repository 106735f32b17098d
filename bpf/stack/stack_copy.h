/* Sends a sample with a copy of the live part of its stack, so that the daemon can finish
 * unwinding.
 *
 * BPF can unwind only through code whose mapping and unwind table the daemon has given it. The
 * first samples of a process come before that, and a short-lived process may have no others. So
 * when the walk stops at unknown code, the registers and the stack's pages are sent instead.
 *
 * A copy has at most COPY_MAX_PAGES pages. The first range starts at the stack pointer.
 * The second holds the stack that a signal interrupted, another stack to which the frame pointers
 * lead, the stack of the goroutine that the thread works for, or the far end of a stack that is too
 * long. Copying every sample's stack would be simpler, but would put whole pages into the ring
 * where an id is usually enough. */
#pragma once

#include "arch_task.h"
#include "bpf/shared/goroutine_copy.h"

/* The number of pages to copy from a stack whose top is unknown. */
#define COPY_GUESS_PAGES 16
#define COPY_CODE_PAGES 4
#define COPY_MAX_STACK_SIZE (64 << 20)

SHARED_INLINE void copy_range_set(struct copy_range *range, __u64 start, __u64 end, __u64 max_pages)
{
	range->address = start - start % COPY_PAGE_SIZE;
	__u64 n_pages = (end - range->address) / COPY_PAGE_SIZE + 1;
	range->n_pages = n_pages < max_pages ? n_pages : max_pages;
}

/* Follows frame pointers out of the first range, and returns where they lead if that looks like a
 * frame on another stack. */
SHARED_INLINE __u64 copy_other_stack(const struct stack_copy *copy)
{
	__u64 fp = copy->state.registers[UNWIND_FP], next = 0;
	for (int i = 0; i < 16; i++) {
		if (bpf_probe_read_user(&next, sizeof(next), (void *)fp) < 0)
			return 0;
		if (fp - copy->ranges[0].address >= copy->ranges[0].n_pages * COPY_PAGE_SIZE)
			return next > fp && next - fp < COPY_PAGE_SIZE ? fp : 0;
		fp = next;
	}
	return 0;
}

/* Returns the stack pointer that the first signal on the alternate stack interrupted, or 0. The
 * signal's frame lies below the saved vector registers, whose size depends on the processor, so the
 * frame is searched for by the copy of `bottom` that it contains. */
SHARED_INLINE __u64 copy_interrupted_sp(__u64 bottom, __u64 size)
{
	__u64 context = (bottom + size) / SIGNAL_CONTEXT_ALIGNMENT * SIGNAL_CONTEXT_ALIGNMENT;
	for (int i = 0; i < SIGNAL_FRAME_MAX_SIZE / SIGNAL_CONTEXT_ALIGNMENT; i++) {
		__u64 word = 0;
		context -= SIGNAL_CONTEXT_ALIGNMENT;
		bpf_probe_read_user(&word, sizeof(word), (void *)(context + SIGNAL_CONTEXT_STACK));
		if (word == bottom) {
			bpf_probe_read_user(&word, sizeof(word),
					    (void *)(context + SIGNAL_CONTEXT_SP));
			return word;
		}
	}
	return 0;
}

/* Returns the probable top of the stack that `sp` is in. */
SHARED_INLINE __u64 copy_stack_top(struct task_struct *task, __u64 sp)
{
	__u64 top = arch_stack_top(task);
	/* A child that was forked by a thread other than the main one runs on that thread's
	 * stack. */
	if (top - sp > COPY_MAX_STACK_SIZE)
		top = arch_pthread_self(task);
	return top - sp > COPY_MAX_STACK_SIZE ? sp + COPY_GUESS_PAGES * COPY_PAGE_SIZE : top;
}

SHARED_INLINE bool goroutine_read(const void *unused, void *to, __u32 size, __u64 address)
{
	return bpf_probe_read_user(to, size, (void *)address) == 0;
}

__noinline int copy_add_goroutine(struct scratch *s)
{
	if (!s)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	goroutine_copy(&s->copy, NULL, arch_pthread_self(task), task->sas_ss_size);
	return 0;
}

__noinline int copy_choose_ranges(struct scratch *s)
{
	if (!s)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct copy_range *live = &s->copy.ranges[0], *other = &s->copy.ranges[1];
	__u64 sp = s->copy.state.registers[UNWIND_SP];
	*other = (struct copy_range){};

	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		copy_range_set(live, sp - RED_ZONE, task->sas_ss_sp + task->sas_ss_size,
			       COPY_GUESS_PAGES);
		sp = copy_interrupted_sp(task->sas_ss_sp, task->sas_ss_size);
		if (sp)
			copy_range_set(other, sp - RED_ZONE, copy_stack_top(task, sp),
				       COPY_MAX_PAGES - live->n_pages);
		return 0;
	}

	/* If the stack is too long, copy both of its ends, since the usual cause is one large
	 * frame. */
	const __u64 half = COPY_MAX_PAGES / 2;
	__u64 top = copy_stack_top(task, sp);
	copy_range_set(live, sp - RED_ZONE, top, COPY_MAX_PAGES + 1);
	if (live->n_pages > COPY_MAX_PAGES) {
		live->n_pages = half;
		copy_range_set(other, top - (half - 1) * COPY_PAGE_SIZE, top, half);
	}
	__u64 fp = copy_other_stack(&s->copy);
	if (fp && fp - other->address >= other->n_pages * COPY_PAGE_SIZE)
		copy_range_set(other, fp - RED_ZONE, fp + COPY_GUESS_PAGES / 4 * COPY_PAGE_SIZE,
			       COPY_MAX_PAGES - live->n_pages);
	return 0;
}

struct vm_area_struct___copy {
	void *vm_file;
} RELOCATED;

static long copy_note_anonymous(void *task, struct vm_area_struct___copy *mapping, __u64 *ret)
{
	*ret = !BPF_CORE_READ(mapping, vm_file);
	return 0;
}

/* Generated code may be replaced or gone by the time that the daemon could read it. While the
 * daemon is behind, the same code is not sent twice in a row, so that the ring has room for more
 * stacks. */
__noinline int copy_add_code(struct scratch *s)
{
	if (!s)
		return 0;
	__u64 pc = s->copy.state.pc, is_generated = s->record.end == WALK_UNKNOWN_FRAME;
	if (!is_generated)
		bpf_find_vma(bpf_get_current_task_btf(), pc, copy_note_anonymous, &is_generated, 0);
	struct copy_range *ranges = s->copy.ranges;
	bool is_behind = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >
			 bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 8;
	bool has_room = ranges[0].n_pages + ranges[1].n_pages + COPY_CODE_PAGES <= COPY_MAX_PAGES;
	ranges[2].address = pc - pc % COPY_PAGE_SIZE - COPY_PAGE_SIZE;
	__u64 key = generated_key(s->record.exec_id, ranges[2].address);
	ranges[2].n_pages = 0;
	if (is_generated && has_room && !(is_behind && key == s->last_sent_code)) {
		ranges[2].n_pages = COPY_CODE_PAGES;
		s->last_sent_code = key;
	}
	return 0;
}

__noinline __u64 copy_page_address(struct scratch *s, __u64 page)
{
	for (int i = 0; s && i < 3; page -= s->copy.ranges[i++].n_pages)
		if (page < s->copy.ranges[i].n_pages)
			return s->copy.ranges[i].address + page * COPY_PAGE_SIZE;
	return 0;
}

/* Sends the sample with a stack copy, or returns false if the ring has no room for it. `size` is
 * the size of the record with its inline frames. */
__noinline int copy_send(struct scratch *s, __u64 size, __u64 flags)
{
	if (!s)
		return false;
	copy_choose_ranges(s);
	copy_add_goroutine(s);
	copy_add_code(s);
	const struct copy_range *ranges = s->copy.ranges;
	__u64 n_pages = ranges[0].n_pages + ranges[1].n_pages + ranges[2].n_pages;

	/* Copies leave the last eighth of the ring to plain samples: a cut stack is better than
	 * none. */
	struct bpf_dynptr out;
	__u64 pages_at = size + sizeof(s->copy), total = pages_at + n_pages * COPY_PAGE_SIZE;
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) + total >
	    bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 8 * 7)
		return false;
	if (bpf_ringbuf_reserve_dynptr(&ring, total, 0, &out) < 0) {
		bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
		return false;
	}

	/* Pages that were never touched, as in a large frame, cannot be read and are not needed. */
	s->copy.readable = 0;
	for (__u64 i = 0; i < COPY_MAX_PAGES; i++) {
		void *page = bpf_dynptr_data(&out, pages_at + i * COPY_PAGE_SIZE, COPY_PAGE_SIZE);
		if (!page)
			break;
		long r = bpf_probe_read_user(page, COPY_PAGE_SIZE, (void *)copy_page_address(s, i));
		s->copy.readable |= ~(__u64)r >> 63 << i;
	}
	size = bounded_to(size, sizeof(s->record) + sizeof(s->frames));
	bpf_dynptr_write(&out, 0, &s->record, size, 0);
	bpf_dynptr_write(&out, size, &s->copy, sizeof(s->copy), 0);
	bpf_ringbuf_submit_dynptr(&out, flags);
	return true;
}
