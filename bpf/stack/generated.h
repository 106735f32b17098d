/* Unwinds a frame that no table describes, above all one of generated code.
 *
 * Following the frame pointer blindly would be simplest. But in code that keeps none, and in the
 * prologue and epilogue of code that does, it is that of a caller, and the step would silently skip
 * the frames in between. A skipped frame leaves its return address between the stack pointer and
 * the frame pointer. So the step is taken only if no word there points into code. Otherwise the
 * daemon is asked, and leaves a rule for the next time (bpf/shared/generated_rules.h). */
#pragma once

#include "bpf/stack/mappings.h"
#include "bpf/stack/window.h"

enum word_kind {
	WORD_OTHER,
	WORD_CODE,
	WORD_UNREADABLE,
};

__noinline int generated_classify_word(struct scratch *s, __u64 address)
{
	__u64 word;
	if (!s || !unwind_read((struct unwind_memory *)s, address, &word))
		return WORD_UNREADABLE;
	const struct mapping_entry *mapping = mappings_get(
		&s->list, mappings_search(s->list.first_mapping, s->list.n_mappings, word));
	return mapping && word >= mapping->start ? WORD_CODE : WORD_OTHER;
}

/* Returns whether the first word of the frame that points into code is the return address that
 * the frame pointer leads to. */
__noinline int generated_pointer_is_next(struct scratch *s)
{
	if (!s)
		return false;
	__u64 address = s->copy.state.registers[UNWIND_SP];
	__u64 expected = unwind_return_by_pointer(&s->copy.state);
	if (!expected || expected - address >= 8 * MAX_SCANNED_WORDS)
		return false;
	for (int i = 0; i < MAX_SCANNED_WORDS; i++, address += 8) {
		enum word_kind kind = generated_classify_word(s, address);
		if (kind != WORD_OTHER || address == expected)
			return kind == WORD_CODE && address == expected;
	}
	return false;
}

/* Leaves the daemon's rule with that key in s->rule, or returns false if it has none for the walk's
 * pc. s->code[0] must have the block of that. */
__noinline int generated_recall(struct scratch *s, __u64 key)
{
	if (!s)
		return false;
	struct generated_rule *entry = &s->generated;
	*entry = bounded_at(control.generated.rules, key);
	if (!generated_may_fit(entry, key, s->copy.state.pc))
		return false;
	__u64 block = code_block_start(s->copy.state.pc);
	bpf_probe_read_user(&s->code[1], CODE_BLOCK_SIZE,
			    (void *)code_block_start(block + entry->witness));
	s->rule = entry->rule;
	return generated_check(entry, key, s->code) == entry->check;
}

SHARED_INLINE bool generated_take_pointer(struct scratch *s)
{
	s->rule.kind = UNWIND_NONE;
	s->loose_frame = s->n_frames + 1;
	return true;
}

/* Leaves the rule for the walk's frame in s->rule. Returns false if the daemon must find it. */
__noinline int generated_find_rule(struct scratch *s)
{
	if (!s)
		return false;
	const struct unwind_state *state = &s->copy.state;
	__u64 key = generated_key(s->record.exec_id, state->pc);
	__u64 *framed = &bounded_at(control.generated.framed_calls, key);
	bool is_call = !(state->known & UNWIND_INTERRUPTED);
	bpf_probe_read_user(&s->code[0], CODE_BLOCK_SIZE, (void *)code_block_start(state->pc));
	__u64 call_check = generated_call_check(key, &s->code[0]);
	if (is_call && *framed == call_check)
		return generated_take_pointer(s);

	s->copy.is_loose = s->loose_frame == s->n_frames;
	bool is_recalled = generated_recall(s, key) ||
			   generated_recall(s, generated_block_key(s->record.exec_id, state->pc));
	if (is_recalled && s->rule.kind == UNWIND_NONE)
		return generated_take_pointer(s);
	if (is_recalled && (!s->copy.is_loose || s->rule.cfa_register != UNWIND_SP))
		return true;
	s->rule.kind = UNWIND_UNSUPPORTED;
	if (!generated_pointer_is_next(s))
		return is_recalled || s->record.time_ns < *generated_ask_after(&control.generated,
									       s->record.exec_id);
	if (is_call)
		*framed = call_check;
	return generated_take_pointer(s);
}
