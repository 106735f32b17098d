/* Unwinds in the daemon, on a copy of a stack that BPF has sent. It runs the same unwind step as
 * BPF does, from arch_step.h. */
#pragma once

#include "bpf/shared/records.h"
#include "track/space.h"

struct copied_stack {
	const struct stack_copy *copy;
	size_t size; /* This includes the pages that follow `copy`. */
};

/* Returns the start of the page that holds the address, or NULL if the copy lacks it. */
const uint8_t *copied_stack_page(const struct copied_stack *stack, uint64_t address);
bool copied_stack_read(const struct copied_stack *stack, uint64_t address, uint64_t *ret);
/* Unwinds the frame at state->pc by the rule. If the stack ends here, this returns false and sets
 * *ret_end to the reason. */
bool copied_stack_step(const struct copied_stack *stack, const struct unwind_rule *rule,
		       struct unwind_state *state, enum stack_end *ret_end);
/* Converts the result of a step that ends a stack. */
enum stack_end copied_stack_end(enum unwind_result result);
/* Returns where the return address is if the frame has a frame pointer, or 0 if it cannot. */
uint64_t copied_stack_return_by_pointer(const struct unwind_state *state);

/* Returns the rule for an address in `m`, which must be generated code or have its table loaded.
 * NULL means that no table describes the address. */
const struct unwind_rule *mapping_rule(const struct mapping *m, uint64_t address);
/* Returns whether the unwind table marks the code at the address as a thread's outermost frame. */
bool mapping_is_root(const struct mapping *m, uint64_t address);
