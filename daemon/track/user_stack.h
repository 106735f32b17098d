/* Turns the addresses that BPF sent into frames, and where BPF had to stop, finishes the walk in
 * the copy of the stack. Does no I/O: it says what it lacks, and is called again when that has
 * come. */
#pragma once

#include "bpf/shared/records.h"
#include "track/process.h"

struct raw_stack {
	uint64_t time_ns, mappings_ns;
	enum walk_end end;
	const uint64_t *frames;
	uint32_t n_frames;
	const struct stack_copy *copy; /* Or NULL. Its pages follow it. */
	size_t copy_size;
	bool is_stepped; /* A runtime's frames are among the words (bpf/shared/runtime_records.h).
			  */
};

/* Valid until the process or its space next changes. */
struct user_frame {
	/* Machine code has a mapping, unless its address is in no code that we know. A frame from a
	 * runtime's walker has none. Its `address` is 0, or a number that tells its function from
	 * all others, which saves looking the names up in each slot. */
	const struct mapping *mapping;
	uint64_t address;
	const struct runtime_function *function; /* If a runtime has named it. */
	uint32_t line;
	/* A walker's frame before it is expanded: `address` is a code's id, and `line` a place. */
	bool is_raw;
};

struct user_stack {
	struct user_frame frames[UNWIND_MAX_FRAMES + RUNTIME_MAX_FRAMES + 1]; /* Leaf first. */
	uint32_t n_frames;
	enum stack_end end;
	bool bpf_is_behind; /* With today's mappings and tables, BPF would have done better. */
};

struct need {
	enum {
		NEED_NOTHING,
		NEED_INSPECTION,
		NEED_TABLE
	} what;
	struct process *process; /* To be inspected, with `space`. */
	struct space *space;
	struct object *object; /* Whose table is to be loaded. */
};

/* `space` is the process's at the time of the sample. If something is lacking, *ret is still the
 * best that can be said without it. */
struct need user_stack_resolve(struct process *process, struct space *space,
			       const struct raw_stack *raw, struct user_stack *ret);
