/* What the daemon remembers of generated code: its bytes, and the rules that it shares with BPF
 * (bpf/shared/generated_rules.h). */
#pragma once

#include "arch/way_out.h"
#include "track/generated_frame.h"

/* Reads the code of a struct generated_frame's process, as it was at the time of the sample or soon
 * after. Sets `lacks_code` if an inspection has to read it first. */
code_read_fn generated_code_read;

/* Returns whether a rule for the frame is known. That may need its code. */
bool generated_memo_recall(struct generated_frame *f, struct unwind_rule *ret);
/* Keeps the rule for the frame's pc, and for the others that `way` shows to share it. `way` may be
 * NULL. */
void generated_memo_keep(struct generated_frame *f, struct unwind_rule rule,
			 const struct way_out *way);
/* Likewise, for all the code in the block that the pc is in. */
void generated_memo_keep_block(struct generated_frame *f, struct unwind_rule rule);
/* Following code runs on the event loop, and has a share of its time for each process and for all.
 * The first of these returns whether any is left, and the second spends what the frame has cost. */
bool generated_has_time(const struct code_knowledge *knowledge, const struct process *process,
			uint64_t time_ns);
void generated_memo_charge(const struct generated_frame *f, bool was_in_vain);
/* Returns whether the frame has taken too much work. Its code then counts as unreadable. */
bool generated_memo_is_exhausted(const struct generated_frame *f);
