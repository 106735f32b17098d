/* Finds the unwind rule for a frame that no table describes, above all one of generated code, in a
 * copy of the stack. These are tried in turn:
 *
 * 1. The frame pointer, if no return address can lie before the one that it leads to.
 * 2. The rule of an interpreter's evaluator, for code that is known to run in that frame.
 * 3. The instructions from the pc to a return (arch/way_out.h).
 * 4. A search of the stack, for code that never returns because it runs in its interpreter's frame,
 *    as LuaJIT's traces do.
 *
 * Taking the first return address from which the walk reaches a root would be simpler, and serve
 * more code. But frames hold stale return addresses, and a walk from one of those often reaches the
 * root too. What is found is left for BPF (bpf/shared/generated_rules.h). */
#pragma once

#include "bpf/shared/generated_rules.h"
#include "track/code/code_pages.h"
#include "track/copied_stack.h"
#include "track/process.h"

/* What all stacks share. */
struct code_knowledge {
	struct code_pages *pages;
	struct generated_rules *rules;
	uint64_t follow_after_ns; /* As ask_after_ns in `rules`, for all processes together. */
};

struct generated_frame {
	struct code_knowledge *knowledge;
	const struct process *process;
	const struct space *space;
	uint64_t time_ns;
	struct copied_stack stack;
	struct unwind_state state;
	/* Its callee was unwound by a frame pointer. The stack pointer may then be too low, since
	 * HotSpot's interpreter extends its caller's frame, and V8's functions pop their arguments.
	 */
	bool is_loose;

	/* Results: what was lacking. The rule is then only a guess. */
	bool lacks_code;
	const struct mapping *lacks_table;
	/* The frame's own code could not be read, as when the process has ended. */
	bool is_unreadable;
	uint64_t n_reads; /* The work so far, in instructions that were decoded. */
};

/* The kind UNWIND_NONE stands for the frame pointer, and UNWIND_UNSUPPORTED for no rule. */
struct unwind_rule generated_frame_rule(struct generated_frame *f);
/* Notes all generated code that the stack points to as wanted. This is for a sample that cannot be
 * walked yet, and whose process may have ended by then. */
void generated_frame_want_all(struct generated_frame *f);
/* Returns whether this is generated code that forked workers share, as that of a runtime with
 * `compiled_is_evaluator` is. Unlike other compilers' memory it has a file, such as /dev/zero. */
bool generated_is_shared(const struct mapping *m);
