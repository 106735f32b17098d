/* Merges a runtime's frames, with their names, into a sample's native stack.
 *
 * Each function returns whether any frame could not be read. Such an "unread" frame has its
 * language, and "" as its name and file. The merged frames point into the catalog's code. */
#pragma once

#include "runtime/common/code_catalog.h"
#include "track/user_stack.h"

/* Merges a stack that the runtime keeps beside the native one.
 *
 * The two stacks are matched by the evaluator, the native function that runs the runtime's code.
 * Each call of the evaluator runs a group of the runtime's frames, whose outermost one has
 * RUNTIME_FRAME_ENTRY. Going from the leaf outwards, each group is inserted as the callees of the
 * next evaluator frame. If the runtime's outer frames are missing, the stack is cut there and gets
 * an unread frame as its root. If all are missing, each evaluator frame gets an unread frame. */
bool frame_merge_beside(const struct runtime_file *file, const struct runtime_sample *sample,
			struct user_stack *stack);

/* Gives `compiled_code` to the generated code that has no name, and that the runtime's file has
 * called. To be called before frame_merge_beside(). */
void frame_merge_claim_compiled(const struct runtime_file *file, struct user_stack *stack);

/* For a runtime whose frames are already in the native stack: replaces each raw frame by its named
 * frames. */
bool frame_merge_steps(const struct runtime *runtime, const struct code_catalog *catalog,
		       struct user_stack *stack);
