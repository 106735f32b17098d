/* Finds the jumps in machine code. Each processor has a file that defines this. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

struct v8_jump {
	uint32_t end, target; /* Offsets: of the next instruction, and of the one jumped to. */
	bool is_conditional;
};

/* Returns an array of struct v8_jump, sorted by their ends, for targets below `size`. It may lack
 * short jumps, and may have a few that are really parts of other instructions. */
GArray *v8_jumps_find(struct cursor instructions, uint32_t size);
