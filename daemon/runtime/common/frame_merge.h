/* Puts a runtime's frames, with their names, among a sample's native frames.
 *
 * Each function returns whether a frame could not be read. Such a frame has its language, and ""
 * for a name and a file. The frames borrow from the catalog's code. */
#pragma once

#include "runtime/common/code_catalog.h"
#include "track/user_stack.h"

/* For a runtime that keeps its stack beside the native one. Each call of its evaluator runs a group
 * of frames, and the group goes directly under that call. A stack that lacks its outer frames
 * begins with an unread one. */
bool frame_merge_beside(const struct runtime_file *file, const struct runtime_sample *sample,
			struct user_stack *stack);

/* For a runtime whose frames are in the native stack already: expands those that are still raw. */
bool frame_merge_steps(const struct runtime *runtime, const struct code_catalog *catalog,
		       struct user_stack *stack);
