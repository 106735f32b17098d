/* Adds to a stack copy what the steps of unwind_go.h will read: the start of the thread's m, of its
 * g0 and of its goroutine's g, and that goroutine's stack. BPF and the daemon both compile this
 * file, and each defines goroutine_read().
 *
 * A copy is made before anything is known of the program, so the structs are recognized by how they
 * point at each other. That only chooses what is copied. The walk reads the copy at the offsets of
 * the program's own rules, so a wrong choice here gives a cut stack and never a false one. */
#pragma once

#include "bpf/shared/bounds.h"
#include "bpf/shared/records.h"

/* Indexes of words in g and m. Those of m.curg vary, from Go 1.18 to 1.26 by one word. */
enum {
	G_STACK_LOW = 0,
	G_STACK_HIGH = 1,
	G_THREAD = 6,
	G_SAVED_SP = 7,
	M_G0 = 0,
	M_FIRST_GOROUTINE = 20,
	M_LAST_GOROUTINE = 27,
};

SHARED_INLINE bool goroutine_read(const void *context, void *to, __u32 size, __u64 address);

SHARED_INLINE bool goroutine_take(struct copy_piece *piece, const void *context, __u64 address)
{
	bool taken = address >= COPY_PAGE_SIZE && address % 8 == 0 &&
		     goroutine_read(context, piece->words, sizeof(piece->words), address);
	piece->address = taken ? address : 0;
	return taken;
}

/* Takes a thread's m and g0, if `g` is any g of that thread. */
SHARED_INLINE bool goroutine_take_thread(struct copy_piece *m, struct copy_piece *g0,
					 const void *context, __u64 g)
{
	return goroutine_take(g0, context, g) && g0->words[G_STACK_LOW] < g0->words[G_STACK_HIGH] &&
	       goroutine_take(m, context, g0->words[G_THREAD]) &&
	       (m->words[M_G0] == g || goroutine_take(g0, context, m->words[M_G0])) &&
	       g0->words[G_THREAD] == m->address;
}

SHARED_INLINE bool goroutine_holds(const struct copy_piece *g, __u64 sp)
{
	return g->address && sp >= g->words[G_STACK_LOW] && sp < g->words[G_STACK_HIGH];
}

/* Sets the range to g's stack from `sp` on and `n_more` pages beyond its top, but at most to half a
 * copy. */
SHARED_INLINE void goroutine_set_range(struct copy_range *range, const struct copy_piece *g,
				       __u64 sp, __u64 n_more)
{
	range->address = sp - RED_ZONE - (sp - RED_ZONE) % COPY_PAGE_SIZE;
	__u64 n_pages = (g->words[G_STACK_HIGH] - 1 - range->address) / COPY_PAGE_SIZE + 1 + n_more;
	range->n_pages = bounded_to(n_pages, COPY_MAX_PAGES / 2);
}

/* Makes the second range the stack that the thread has left, and ends the first at the top of its
 * stack. Only in a program with C can a goroutine's callers be on g0's stack, and Go does not know
 * exactly where that ends. */
SHARED_INLINE void goroutine_choose_ranges(struct stack_copy *copy, const struct copy_piece *g0,
					   const struct copy_piece *g, bool has_c)
{
	struct copy_range *live = &copy->ranges[0], *other = &copy->ranges[1];
	__u64 sp = copy->state.registers[UNWIND_SP];
	if (goroutine_holds(g, sp)) {
		if (g->words[G_STACK_HIGH] - sp > (COPY_MAX_PAGES / 2 - 2) * COPY_PAGE_SIZE)
			return;
		goroutine_set_range(live, g, sp, 0);
		other->n_pages = 0;
		if (has_c && goroutine_holds(g0, g0->words[G_SAVED_SP]))
			goroutine_set_range(other, g0, g0->words[G_SAVED_SP], 2);
	} else if (goroutine_holds(g0, sp)) {
		if (!has_c)
			goroutine_set_range(live, g0, sp, 0);
		live->n_pages = bounded_to(live->n_pages, COPY_MAX_PAGES / 2);
		other->n_pages = 0;
		if (goroutine_holds(g, g->words[G_SAVED_SP]))
			goroutine_set_range(other, g, g->words[G_SAVED_SP], 0);
	}
}

/* Sets the pieces of a copy whose state and ranges are set, and may change the ranges. Each of Go's
 * threads has a stack for signals, so most other threads cost no read at all. */
SHARED_INLINE void goroutine_copy(struct stack_copy *copy, const void *context,
				  __u64 thread_pointer, __u64 signal_stack_size)
{
	struct copy_piece *m = &copy->pieces[0], *g0 = &copy->pieces[1], *g = &copy->pieces[2];
	m->address = g0->address = g->address = 0;
	__u64 in_tls = 0;
	if (!signal_stack_size ||
	    !(goroutine_take_thread(m, g0, context, copy->state.registers[UNWIND_GOROUTINE]) ||
	      (goroutine_read(context, &in_tls, 8, thread_pointer + GOROUTINE_TLS_OFFSET) &&
	       goroutine_take_thread(m, g0, context, in_tls))))
		return;
	for (int i = M_FIRST_GOROUTINE; i <= M_LAST_GOROUTINE && !g->address; i++)
		if (goroutine_take(g, context, m->words[i]) && g->words[G_THREAD] != m->address)
			g->address = 0;
	/* Without a C library, Go points the thread pointer into m. */
	goroutine_choose_ranges(copy, g0, g, thread_pointer - m->address >= sizeof(m->words));
}
