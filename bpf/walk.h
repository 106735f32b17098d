/* Walks the current task's user stack by the unwind tables. The functions that do the work are
 * global, so that the verifier checks each once instead of along every path through the loop. */
#pragma once

#include "bpf/images.h"
#include "bpf/unwind_step.h"

#define NO_WINDOW 1 /* No block starts here. */

/* One read of a block is much cheaper than one per word. The block is aligned, since a read that
 * runs past the stack's last page fails as a whole. */
__noinline int walk_fill_window(struct scratch *s, __u64 start)
{
	if (!s)
		return false;
	bool read = bpf_probe_read_user(s->window, sizeof(s->window), (void *)start) == 0;
	s->window_start = read ? start : NO_WINDOW;
	return read;
}

UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *ret)
{
	struct scratch *s = (struct scratch *)memory;
	__u64 start = address - address % sizeof(s->window);
	if (address % 8 || (start != s->window_start && !walk_fill_window(s, start)))
		return false;
	*ret = s->window[address % sizeof(s->window) / 8];
	return true;
}

UNWIND_INLINE const union unwind_cell *unwind_cell(const void *cells, __u32 index)
{
	return bpf_map_lookup_elem((void *)cells, &index);
}

/* Leaves the rule for the walk's pc, which is in s->mapping, in s->rule. */
__noinline int walk_find_rule(struct scratch *s)
{
	if (!s)
		return 0;
	__u32 number = s->mapping.table >> TABLE_CELL_BITS;
	const void *arena = bpf_map_lookup_elem(&arenas, &number);
	if (!arena)
		return 0;
	const struct unwind_rule *rule =
		unwind_find_rule(arena, s->mapping.table % (1 << TABLE_CELL_BITS),
				 s->copy.state.pc - s->mapping.start + s->mapping.offset);
	if (rule)
		s->rule = *rule;
	return 0;
}

__noinline int walk_step(struct scratch *s)
{
	return s ? unwind_step(&s->copy.state, (struct unwind_memory *)s, &s->rule) : STEP_NO_RULE;
}

SHARED_INLINE enum mapping_kind walk_find_mapping(struct scratch *s, __u64 pc)
{
	if (pc < s->mapping.start || pc >= s->mapping.end) {
		const struct mapping_entry *mapping = image_mapping(
			&s->image, image_search(s->image.first_mapping, s->image.n_mappings, pc));
		if (!mapping || pc < mapping->start)
			return MAPPING_UNKNOWN;
		s->mapping = *mapping;
	}
	return s->mapping.kind;
}

SHARED_INLINE long walk_stop(struct scratch *s, enum walk_end end)
{
	s->record.end = end;
	return 1;
}

static long walk_next_frame(__u32 index, struct scratch **context)
{
	struct scratch *s = *context;
	__u64 pc = s->copy.state.pc;
	*scratch_frame(s, s->first_frame + index) = pc;
	s->n_frames = index + 1;

	enum mapping_kind kind = walk_find_mapping(s, pc);
	if (kind == MAPPING_UNKNOWN)
		return walk_stop(s, WALK_UNKNOWN_CODE);
	if (kind == MAPPING_NO_TABLE)
		return walk_stop(s, WALK_NO_TABLE);
	s->rule.kind = UNWIND_NONE;
	if (kind == MAPPING_TABLE)
		walk_find_rule(s);

	switch (walk_step(s)) {
	case STEP_DONE:
		return 0;
	case STEP_ROOT:
		return walk_stop(s, WALK_ROOT);
	case STEP_UNREADABLE:
		return walk_stop(s, WALK_UNREADABLE);
	default:
		return walk_stop(s, WALK_NO_RULE);
	}
}

/* From the state in s->copy and the mappings in s->image, to s->n_frames frames at s->first_frame.
 */
SHARED_INLINE void walk_user_stack(struct scratch *s)
{
	s->window_start = NO_WINDOW;
	s->mapping.end = 0;
	s->record.end = WALK_DEPTH;
	bpf_loop(UNWIND_MAX_FRAMES, walk_next_frame, &s, 0);
}
