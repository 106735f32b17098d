/* Unwinds the current task's user stack with the unwind tables.
 *
 * The general step searches the process's mappings for the pc, searches that file's table for a
 * rule, and applies the rule. That takes two binary searches and several calls per frame. So each
 * rule that has a quick form (arch_quick_step.h) is cached by its pc in control.known_rules, and
 * walk_quickly() unwinds a run of frames from that cache and one read of the stack.
 *
 * The cache is never flushed. Its keys are salted with the exec id and the version of the process's
 * mappings, so an entry stops matching as soon as the mappings change.
 *
 * The functions that do the work are global, so that the verifier checks each one once instead of
 * along every path through the loop. */
#pragma once

#include "arch_quick_step.h"
#include "bpf/stack/generated.h"

#define QUICK_STEPS 16

#ifdef WALK_ASKS_RUNTIME
/* Defined in bpf/runtime/stepper_program.h. A runtime's frame takes two words of s->frames. */
__noinline int walk_ask_runtime(struct scratch *s);
#define WALK_MAX_FRAMES (STEPPED_MAX_WORDS - 1)
#else
#define walk_ask_runtime(s) STEP_DECLINED
#define WALK_MAX_FRAMES UNWIND_MAX_FRAMES
#endif

SHARED_INLINE struct known_rule *walk_known_rule(__u64 key)
{
	return &bounded_at(control.known_rules, key * 0x9e3779b97f4a7c15ULL >> 52);
}

/* Returns the cached quick rule for the walk's pc, or 0 if there is none. */
SHARED_INLINE __u64 walk_recall_rule(const struct scratch *s)
{
	__u64 key = s->copy.state.pc ^ s->salt;
	const volatile struct known_rule *known = walk_known_rule(key);
	__u64 rule = known->rule;
	return (known->check ^ rule) == key ? rule : 0;
}

SHARED_INLINE void walk_remember_rule(const struct scratch *s)
{
	__u64 key = s->copy.state.pc ^ s->salt, rule = quick_rule(&s->rule);
	if (rule)
		*walk_known_rule(key) = (struct known_rule){key ^ rule, rule};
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
	if (rule) {
		s->rule = *rule;
		walk_remember_rule(s);
	}
	return 0;
}

__noinline int walk_step(struct scratch *s)
{
	return s ? unwind_step(&s->copy.state, (struct unwind_memory *)s, &s->rule) : STEP_NO_RULE;
}

SHARED_INLINE enum mapping_kind walk_find_mapping(struct scratch *s, __u64 pc)
{
	if (pc < s->mapping.start || pc >= s->mapping.end) {
		const struct mapping_entry *mapping = mappings_get(
			&s->list, mappings_search(s->list.first_mapping, s->list.n_mappings, pc));
		if (!mapping || pc < mapping->start)
			return MAPPING_UNKNOWN;
		s->mapping = *mapping;
	}
	return s->mapping.kind;
}

SHARED_INLINE bool walk_stop(struct scratch *s, enum walk_end end)
{
	s->record.end = end;
	return true;
}

SHARED_INLINE void walk_add_frame(struct scratch *s, __u64 pc)
{
	*scratch_frame(s, s->first_frame + s->n_frames++) = pc;
}

/* Unwinds frames for as long as their quick rules are cached and their saved words are in the
 * window. */
__noinline int walk_quickly(struct scratch *s)
{
	if (!s)
		return 0;
	for (int i = 0; i < QUICK_STEPS && s->n_frames < WALK_MAX_FRAMES - 1; i++) {
		__u64 pc = s->copy.state.pc, rule = walk_recall_rule(s);
		if (!(rule & (QUICK_BY_SP | QUICK_BY_FP)) ||
		    !quick_step(&s->copy.state, &s->window, rule))
			break;
		walk_add_frame(s, pc);
	}
	return 0;
}

/* Returns whether the walk ends after a step with that result. */
SHARED_INLINE bool walk_ends_with(struct scratch *s, enum unwind_result result)
{
	switch (result) {
	case STEP_DONE:
		return false;
	case STEP_ROOT:
		return walk_stop(s, WALK_ROOT);
	case STEP_UNREADABLE:
		return walk_stop(s, WALK_UNREADABLE);
	default:
		return walk_stop(s, WALK_NO_RULE);
	}
}

/* Unwinds at least one frame, by quick rules if possible and otherwise by the general step. */
LOOP_CALLBACK(walk_next_frames, __u32 unused, struct scratch **context)
{
	struct scratch *s = *context;
	__u64 pc = s->copy.state.pc, rule = walk_recall_rule(s);
	__u32 n_before = s->n_frames;
	if (n_before >= WALK_MAX_FRAMES)
		return true;
	if (rule && rule != QUICK_ROOT && walk_reach(s, quick_cfa(&s->copy.state, rule) - 8))
		walk_quickly(s);
	if (s->n_frames != n_before)
		return false;

	enum unwind_result result = walk_ask_runtime(s);
	if (result != STEP_DECLINED)
		return walk_ends_with(s, result);

	walk_add_frame(s, pc);
	if (rule == QUICK_ROOT)
		return walk_stop(s, WALK_ROOT);
	enum mapping_kind kind = walk_find_mapping(s, pc);
	if (kind == MAPPING_UNKNOWN)
		return walk_stop(s, WALK_UNKNOWN_CODE);
	if (kind == MAPPING_NO_TABLE)
		return walk_stop(s, WALK_NO_TABLE);
	s->rule.kind = UNWIND_NONE;
	if (kind == MAPPING_TABLE)
		walk_find_rule(s);
	if (s->rule.kind == UNWIND_NONE && !generated_find_rule(s))
		return walk_stop(s, WALK_UNKNOWN_FRAME);

	return walk_ends_with(s, walk_step(s));
}

/* Unwinds from the state in s->copy, with the mappings in s->list. Leaves s->n_frames frames at
 * s->first_frame, and the reason for stopping in s->record.end. */
SHARED_INLINE void walk_user_stack(struct scratch *s)
{
	s->salt = hash_word(s->record.exec_id + 2 * s->list.n_unmapped + s->record.is_stepped,
			    s->list.mappings_ns);
	s->n_frames = s->loose_frame = 0;
	s->window.end = 0;
	s->mapping.end = 0;
	s->record.end = WALK_DEPTH;
	bpf_loop(UNWIND_MAX_FRAMES, walk_next_frames, &s, 0);
}
