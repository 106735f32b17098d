/* Reads the current task's stack for the walk, a page at a time. */
#pragma once

#include "arch_step.h"
#include "bpf/maps.h"

/* The registers that a frame has saved usually lie within this many bytes below the address
 * read. */
#define WINDOW_MARGIN 128

/* Reads the stack from just below `address` to the end of its page into s->window. One read of a
 * block is much cheaper than one per word. The read stops at the end of the page, since a read that
 * runs past the stack's last page fails as a whole. */
__noinline int walk_fill_window(struct scratch *s, __u64 address)
{
	if (!s)
		return false;
	__u64 offset = address % QUICK_WINDOW_SIZE, page = address - offset;
	offset = bounded_modulo(offset > WINDOW_MARGIN ? offset - WINDOW_MARGIN : 0,
				QUICK_WINDOW_SIZE);
	__u64 size = bounded_to(QUICK_WINDOW_SIZE - offset, QUICK_WINDOW_SIZE);
	bool read = bpf_probe_read_user((char *)s->window.words + offset, size,
					(void *)(page + offset)) == 0;
	s->window.start = page + offset;
	s->window.end = read ? page + QUICK_WINDOW_SIZE : 0;
	return read;
}

SHARED_INLINE bool walk_reach(struct scratch *s, __u64 address)
{
	return (address >= s->window.start && address < s->window.end) ||
	       walk_fill_window(s, address);
}

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	struct scratch *s = (struct scratch *)memory;
	if (address % 8 || !walk_reach(s, address))
		return false;
	*ret = quick_word(&s->window, address, 0);
	return true;
}
