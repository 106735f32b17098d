/* Estimates where in the source an instruction of Maglev belongs, where V8's table of
 * positions does not say.
 *
 * The landmarks are the instructions whose positions are known: calls that may run JavaScript, and
 * checks, which jump to an exit. Maglev emits code in the order of the source, so an instruction
 * belongs near the landmarks on either side. The exception is a detour: a rare path, such as a call
 * of the allocator, that lies after all else and jumps back to where it came from. */
#pragma once

#include "runtime/v8/code/v8_positions.h"

struct v8_landmarks {
	struct v8_points points; /* Those within a detour have been moved to its origin. */
	struct v8_detour {
		uint32_t start, end, origin;
	} * detours;
	uint32_t n_detours;
};

/* `marks` has the calls, and from `first_exit` on the exits. */
struct v8_landmarks v8_landmarks_find(struct cursor instructions, struct v8_points marks,
				      uint32_t first_exit);
void v8_landmarks_clear(struct v8_landmarks *l);

/* Returns the origin of the detour that has the offset, or else the offset itself. */
uint32_t v8_landmarks_origin(const struct v8_landmarks *l, uint32_t offset);
