/* The stack filter turns recorded stacks into a profile's stacks. It names their frames, applies
 * the filters that look at stacks, and adds markers such as "[truncated]".
 *
 * A busy hour repeats the same stacks many times, so the result for each distinct stack is cached.
 * The key is a path: the recorded stack as a chain of sites, which is the same in every pack. If
 * the range has to be pruned, the paths would not fit in memory either. There is then no cache, and
 * each sample's stack is processed in full by stack_filter_add_sites(). */
#pragma once

#include "query/load/pruner.h"
#include "query/model/language_frames.h"

/* No recorded stack is this deep. Without a limit, a damaged file could make every stack as deep as
 * its whole table of nodes. */
#define STACK_FILTER_MAX_DEPTH 4096

struct stack_filter;

/* If `pruner` is not NULL, all stacks go through it. The pruner and the filter are borrowed. */
struct stack_filter *stack_filter_new(struct profile *profile, struct namer *namer,
				      const struct filter *filter, struct pruner *pruner);
void stack_filter_free(struct stack_filter *s);

/* Returns the path that extends the path `parent` by `site`. Path 0 is empty. */
uint32_t stack_filter_path(struct stack_filter *s, uint32_t parent, uint32_t site);
/* Returns the size of the largest table: the stacks, the paths or the cached results. */
size_t stack_filter_size(const struct stack_filter *s);

/* One or more samples that are alike. */
struct stack_filter_samples {
	uint32_t root; /* A frame to put outermost, or PROFILE_NONE. */
	enum stack_end end;
	bool is_wait;
	uint64_t weight_ns;
	uint64_t n_samples; /* With 0, the stack is looked up but nothing is counted. */
	struct language_thread thread;
};

/* Counts the samples under their stack. Returns that stack's index in the profile, or PROFILE_NONE
 * if the filter drops the samples. */
uint32_t stack_filter_add(struct stack_filter *s, uint32_t path,
			  const struct stack_filter_samples *samples);
/* Replaces stack_filter_add() when there is a pruner. `sites` holds uint32_t, innermost first.
 * During the pruner's survey, this counts nothing and returns PROFILE_NONE. */
uint32_t stack_filter_add_sites(struct stack_filter *s, const GArray *sites,
				const struct stack_filter_samples *samples);
/* Returns the frames of `stack` as they were before pruning, outermost first. `stack` must be the
 * one that was returned last. */
const GArray *stack_filter_whole_frames(struct stack_filter *s, uint32_t stack);

/* Call this after the last sample of a range. It counts the samples with unnamed frames, in the
 * profile and in each object, and each object's own samples. */
void stack_filter_finish(struct stack_filter *s);
