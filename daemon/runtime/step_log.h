/* What a runtime's step has done on one copied stack.
 *
 * The native walk runs on the event loop, which owns the unwind tables. A step reads the live
 * process, so it runs on a worker thread, and soon, while the process and its objects are still
 * there. The worker therefore logs each step with the registers that it began from. When the native
 * walk arrives at the same registers, perhaps seconds later, it takes the frames from the log. */
#pragma once

#include <stdbool.h>

#include "bpf/shared/unwind_state.h"

/* As much of a struct unwind_state as outlasts a call. */
struct step_state {
	__u64 pc, sp, fp, known;
};

struct logged_step {
	struct step_state from;
	__u32 first_word; /* Where its frames are in the log's words. */
	__u32 next;       /* After STEP_DONE: the index of the caller's step. */
	__u16 n_words;
	__u8 result;  /* enum unwind_result. A run's last step is not STEP_DONE. */
	bool is_full; /* The log has no room for more of this run. */
	/* The step had no memory of earlier ones, as when native code has returned to the frame. */
	bool is_start;
};

struct step_log {
	struct logged_step *steps;
	__u64 *words; /* As in a sample from BPF (bpf/shared/runtime_records.h). */
	__u32 n_steps, n_words;
};

static inline struct step_state step_state_of(const struct unwind_state *s)
{
	__u64 known = s->known & (1 << UNWIND_SP | 1 << UNWIND_FP | UNWIND_INTERRUPTED);
	return (struct step_state){s->pc, s->registers[UNWIND_SP],
				   known >> UNWIND_FP & 1 ? s->registers[UNWIND_FP] : 0, known};
}

static inline struct unwind_state step_state_expand(const struct step_state *s)
{
	return (struct unwind_state){s->pc, {[UNWIND_SP] = s->sp, [UNWIND_FP] = s->fp}, s->known};
}

static inline bool step_state_equal(const struct step_state *a, const struct step_state *b)
{
	return a->sp == b->sp && a->pc == b->pc && a->fp == b->fp && a->known == b->known;
}

/* Returns the first step of the run that starts from those registers, or NULL. */
static inline const struct logged_step *step_log_find(const struct step_log *log,
						      const struct unwind_state *state)
{
	struct step_state wanted = step_state_of(state);
	for (__u32 i = 0; i < log->n_steps; i++)
		if (log->steps[i].is_start && step_state_equal(&log->steps[i].from, &wanted))
			return &log->steps[i];
	return 0;
}
