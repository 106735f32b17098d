/* Makes a profile's stacks out of recorded ones: names their frames, applies the filters that look
 * at stacks, and adds the markers. A busy hour repeats its stacks many times, so each distinct one
 * is shaped once. */
#pragma once

#include "query/load/pruner.h"

/* No recording is this deep, but a damaged file could make every stack cost its whole table. */
#define STACK_FILTER_MAX_DEPTH 4096

struct stack_filter;

/* With a pruner, stacks go through it. Both it and the filter are borrowed. */
struct stack_filter *stack_filter_new(struct profile *profile, struct namer *namer,
				      const struct filter *filter, struct pruner *pruner);
void stack_filter_free(struct stack_filter *s);

/* A path is a recorded stack, as sites. This gives the one that goes on from `parent` to `site`.
 * Path 0 is empty. */
uint32_t stack_filter_path(struct stack_filter *s, uint32_t parent, uint32_t site);
/* The stacks or the paths that it holds, whichever are more. */
size_t stack_filter_size(const struct stack_filter *s);

/* One or more samples that are alike. */
struct stack_filter_samples {
	uint32_t root; /* A frame to put outermost, or PROFILE_NONE. */
	enum stack_end end;
	bool is_wait;
	uint64_t weight_ns;
	uint64_t n_samples; /* With 0, the stack is found and nothing is counted. */
};

/* Counts samples under their stack and returns it, or PROFILE_NONE if the filter drops them. */
uint32_t stack_filter_add(struct stack_filter *s, uint32_t path,
			  const struct stack_filter_samples *samples);
/* The same with a pruner, where paths would not fit. `sites` are uint32_t, innermost first. A
 * survey counts nothing, and gives PROFILE_NONE. */
uint32_t stack_filter_add_sites(struct stack_filter *s, const GArray *sites,
				const struct stack_filter_samples *samples);
/* The frames of the stack that was returned last, outermost first, before any pruning. */
const GArray *stack_filter_whole_frames(struct stack_filter *s, uint32_t stack);

/* After the last sample of a range: counts unnamed stacks in the profile and its objects. */
void stack_filter_finish(struct stack_filter *s);
