/* Decides whose samples count when several targets of one host recorded the same threads.
 *
 * Choosing one target for a whole range would not do: a target may have begun later or been paused,
 * and two targets may each have a part of a service. So the choice is made for each slot and each
 * set of labels. All targets of a daemon share their slots' boundaries, so slots are matched by
 * time. Of two slots, the better is the one that
 *
 *   1. was longer, without its pauses;
 *   2. has waits, if the request measures them;
 *   3. is of a target that selects all of the instance;
 *   4. if neither does, has the higher frequency;
 *   5. is of the source that was added first.
 *
 * If the better slot's target selects all of the instance, the other counts none of it. Otherwise
 * the other counts only the threads that the better one has no sample of. Only that last case needs
 * any samples to be decoded. */
#pragma once

#include "query/scope/census.h"
#include "query/scope/tally.h"

/* The filter is borrowed. Only labels that it wants can be judged. */
struct overlap *overlap_new(const struct filter *filter);
void overlap_free(struct overlap *o);
DEFINE_AUTO_FREE(overlap)

/* Adds a source, which ranks below those that were added before. Takes ownership of the census. */
void overlap_add(struct overlap *o, struct census *census);

/* Forgets a source, and frees its census. Call this before the source is freed. */
void overlap_remove(struct overlap *o, const struct source *source);

enum share {
	SHARE_ALL,
	SHARE_NONE,
	SHARE_SOME,
};

/* Returns how much of one tally of the source's slot counts. With SHARE_SOME, it reduces *tally to
 * that part. For a source that was not added, all counts. */
enum share overlap_judge(struct overlap *o, const struct source *source,
			 const struct slot_summary *slot, struct tally *tally);
/* Whether a thread counts in the slot that was judged last. Threads of labels that were judged
 * SHARE_NONE do not. */
bool overlap_counts_thread(const struct overlap *o, const struct source *source, uint64_t number,
			   const char *labels, uint32_t tid);

/* Like overlap_judge(), for a stretch of many slots, and without reading any file. It returns
 * SHARE_SOME if the answer may differ from slot to slot. */
enum share overlap_judge_period(const struct overlap *o, const struct source *source,
				struct period period, const char *labels);

/* Whether a better slot stands in for this one, since its target selects everything of this source
 * that the filter wants. */
bool overlap_is_covered(struct overlap *o, const struct source *source,
			const struct slot_summary *slot, const struct filter *filter);
