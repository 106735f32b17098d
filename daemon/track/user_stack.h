/* Turns the user-space addresses that BPF sent into frames. Where BPF had to stop, it finishes
 * unwinding in the copy of the stack.
 *
 * This runs on the event loop, and does no I/O. If it lacks something, such as an opened file or an
 * unwind table, it returns the best stack that it can and a struct need. The caller fetches what is
 * needed, and calls again.
 *
 * BPF unwinds with the mappings that were last published to it, which may be out of date. So each
 * frame is checked against the mappings at the time of the sample, and the stack is cut where BPF
 * used the wrong object's rules. */
#pragma once

#include "bpf/shared/records.h"
#include "runtime/step_log.h"
#include "track/generated_frame.h"

struct raw_stack {
	/* When the sample was taken, and how recent the mappings were that BPF used (0 for
	 * none). */
	uint64_t time_ns, mappings_ns;
	enum walk_end end;
	const uint64_t *frames;
	uint32_t n_frames;
	const struct stack_copy *copy; /* The copied stack, followed by its pages, or NULL. */
	size_t copy_size;
	/* `frames` may include a runtime's frames, as pairs of words
	 * (bpf/shared/runtime_records.h). */
	bool is_stepped;
	bool may_wait_for_steps;      /* If not, the walk does without those that the log lacks. */
	const struct step_log *steps; /* What a runtime's step has made of the copy, or NULL. */
};

/* One resolved frame. It is valid until the process or its space next changes. */
struct user_frame {
	/* A frame of machine code has a mapping, unless its address is in no known code. A frame
	 * from a runtime's walker has no mapping. Its `address` is then 0, or a number that
	 * uniquely identifies its function, which saves looking up the names again in each slot. */
	const struct mapping *mapping;
	uint64_t address;
	const struct runtime_function *function; /* Set if a runtime has named the frame. */
	uint32_t line;
	uint8_t flags; /* enum frame_flag */
	/* This is a walker's frame that has not been expanded yet: `address` is the id of a piece
	 * of code, and `line` a position in that code. */
	bool is_raw;
	bool is_unstepped; /* It is in a runtime's code, but was unwound without the runtime's step.
			    */
};

struct user_stack {
	struct user_frame frames[UNWIND_MAX_FRAMES + RUNTIME_MAX_FRAMES + 1]; /* Leaf first. */
	uint32_t n_frames;
	enum stack_end end;
	bool bpf_is_behind; /* BPF would have done better with the current mappings and tables. */
};

struct need {
	enum {
		NEED_NOTHING,
		NEED_INSPECTION,
		NEED_TABLE,
		NEED_STEPS
	} what;
	struct process *process; /* For NEED_INSPECTION: the process to inspect, with `space`. */
	struct space *space;
	/* For NEED_TABLE: a mapping of the object whose unwind table must be loaded. */
	const struct mapping *mapping;
	struct unwind_state state; /* For NEED_STEPS: a frame from which the log has no run. */
};

/* Resolves a stack, and returns the first thing that it lacked. `space` is the process's mappings
 * at the time of the sample. If something is lacking, *ret is still the best result without it. */
struct need user_stack_resolve(struct code_knowledge *knowledge, struct process *process,
			       struct space *space, const struct raw_stack *raw,
			       struct user_stack *ret);
/* Has the next inspection read the generated code that resolving the stack may need later. */
void user_stack_want_code(struct code_knowledge *knowledge, const struct process *process,
			  const struct space *space, const struct raw_stack *raw);
