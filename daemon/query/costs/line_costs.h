/* Adds up a profile's time by source line. Code without line information gets one entry per
 * function, with line 0. */
#pragma once

#include "query/model/profile.h"

struct line_cost {
	uint32_t frame; /* A frame at this line, which gives the function, file and line. */
	struct cost cost;
	uint64_t n_approximate; /* Of its own samples, those that may be from a line nearby. */
};

/* Maps each frame to the frame that stands for its line: the first with the same function, file and
 * line. The caller g_free()s the result. */
uint32_t *line_costs_keys(const struct profile *p);

/* Returns a struct line_cost for each line with samples, sorted by self time and then by total
 * time, heaviest first. */
GArray *line_costs_new(const struct profile *p);
