/* Makes a profile's stacks out of recorded ones: names their frames, applies the filters that look
 * at stacks, and adds the markers. A busy hour repeats its stacks many times, so each distinct one
 * is shaped once. */
#pragma once

#include "query/namer.h"

struct shaper;

struct shaper *shaper_new(struct profile *profile, struct namer *namer,
			  const struct filter *filter);
void shaper_free(struct shaper *s);

/* A path is a recorded stack, as sites. This gives the one that goes on from `parent` to `site`.
 * Path 0 is empty. */
uint32_t shaper_path(struct shaper *s, uint32_t parent, uint32_t site);

/* Counts samples under their stack and returns it, or PROFILE_NONE if the filter drops them.
 * `root` is a frame to put outermost, or PROFILE_NONE. */
uint32_t shaper_add(struct shaper *s, uint32_t path, uint32_t root, enum stack_end end,
		    uint64_t weight_ns, uint64_t n_samples);

/* The same, but it counts nothing. */
uint32_t shaper_find(struct shaper *s, uint32_t path, uint32_t root, enum stack_end end);

/* After the last sample: counts cut and unnamed stacks in the profile and its objects. */
void shaper_finish(struct shaper *s);
