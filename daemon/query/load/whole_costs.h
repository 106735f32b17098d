/* Fills a profile's `whole_costs`, which keep totals exact when stacks are pruned. Each sample is
 * counted under its functions, lines and calls before its stack is shortened. These tables grow
 * with the program's code, and not with the number of samples or distinct stacks. */
#pragma once

#include "query/model/profile.h"

struct whole_costs;

/* Each range needs one of its own. */
struct whole_costs *whole_costs_new(struct profile *profile);
void whole_costs_free(struct whole_costs *w);

/* Counts samples under their unpruned stack. `frames` holds uint32_t, outermost first. */
void whole_costs_add(struct whole_costs *w, const GArray *frames, uint64_t weight_ns,
		     uint64_t n_samples);
