/* Fills a profile's `whole_costs`: counts each sample under its functions, lines and calls before
 * its stack is pruned. What this holds grows with the program's code, and not with the samples. */
#pragma once

#include "query/model/profile.h"

struct whole_costs;

/* For one range. */
struct whole_costs *whole_costs_new(struct profile *profile);
void whole_costs_free(struct whole_costs *w);

/* `frames` are uint32_t, outermost first. */
void whole_costs_add(struct whole_costs *w, const GArray *frames, uint64_t weight_ns,
		     uint64_t n_samples);
