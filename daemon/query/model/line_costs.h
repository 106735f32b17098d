/* A profile's time by source line. Code without lines has one entry a function, with line 0. */
#pragma once

#include "query/model/profile.h"

struct line_cost {
	uint32_t frame; /* One of those at this line: it gives the function, file and line. */
	struct cost cost;
};

/* Which frame stands for each frame's line: the first with the same function, file and line. The
 * caller g_free()s the result. */
uint32_t *line_costs_keys(const struct profile *p);

/* The lines that have any time, by self time and then by total time. */
GArray *line_costs_new(const struct profile *p);
