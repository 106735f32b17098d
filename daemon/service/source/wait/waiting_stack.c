#include "service/source/wait/waiting_stack.h"

#include "bpf/shared/goroutine_copy.h"

/* How many pages to copy of a stack whose top is unknown. */
#define GUESS_PAGES 16

static struct copy_range range_of(uint64_t start, uint64_t end, uint64_t max_pages)
{
	start -= start % COPY_PAGE_SIZE;
	return (struct copy_range){start, MIN((end - start) / COPY_PAGE_SIZE + 1, max_pages)};
}

static void choose_ranges(const struct waiting_stack *thread, struct copy_range ranges[2])
{
	const uint64_t guess = (uint64_t)GUESS_PAGES * COPY_PAGE_SIZE, max_size = 64 << 20;
	uint64_t sp = thread->state.registers[UNWIND_SP];
	uint64_t top = thread->stack_top - sp > max_size ? thread->pthread_self : thread->stack_top;
	if (top - sp <= max_size) {
		ranges[0] = range_of(sp - RED_ZONE, top, COPY_MAX_PAGES);
		return;
	}
	/* The thread is on another stack, that of a signal handler or a coroutine. Unwinding may
	 * lead back to its own stack, so the top of that is copied too. */
	ranges[0] = range_of(sp - RED_ZONE, sp + guess, GUESS_PAGES);
	ranges[1] = range_of(thread->stack_top - guess, thread->stack_top, GUESS_PAGES + 1);
}

struct remote {
	const struct sample_record *record;
	memory_read_fn *read_memory;
};

SHARED_INLINE bool goroutine_read(const void *context, void *to, __u32 size, __u64 address)
{
	const struct remote *r = context;
	return r->read_memory((pid_t)r->record->pid, (pid_t)r->record->tid, to, size, address) ==
	       size;
}

GBytes *waiting_stack_copy(const struct waiting_stack *thread, memory_read_fn *read_memory)
{
	struct stack_copy head = {.state = thread->state};
	choose_ranges(thread, head.ranges);
	goroutine_copy(&head, &(struct remote){&thread->record, read_memory}, thread->pthread_self,
		       thread->signal_stack_size);
	size_t size =
		sizeof(head) + (head.ranges[0].n_pages + head.ranges[1].n_pages) * COPY_PAGE_SIZE;
	g_autofree char *copy = g_malloc0(size);
	uint64_t first = 0;
	for (const struct copy_range *r = head.ranges; r < head.ranges + 2; first += r++->n_pages)
		/* Each read stops at an unreadable page, which the loop then skips. */
		for (uint64_t i = 0; i < r->n_pages; i++) {
			ssize_t n = read_memory(
				(pid_t)thread->record.pid, (pid_t)thread->record.tid,
				copy + sizeof(head) + (first + i) * COPY_PAGE_SIZE,
				(r->n_pages - i) * COPY_PAGE_SIZE, r->address + i * COPY_PAGE_SIZE);
			if (n < 0)
				return NULL;
			for (; n >= COPY_PAGE_SIZE; n -= COPY_PAGE_SIZE)
				head.readable |= UINT64_C(1) << (first + i++);
		}
	memcpy(copy, &head, sizeof(head));
	return g_bytes_new_take(g_steal_pointer(&copy), size);
}
