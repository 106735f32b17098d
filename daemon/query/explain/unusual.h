/* Finds the slots that differ from the others of a range, in their level of CPU use or in their mix
 * of functions.
 *
 * What is usual is a median, so a burst that fills much of the range does not hide itself. To stand
 * out, slots must differ by more than sampling noise, by more than the range's own restlessness,
 * and by enough to matter. The first test alone would flag every slot of a large host. */
#pragma once

#include "query/model/profile.h"

/* With fewer active slots nothing is usual. */
#define UNUSUAL_MIN_SLOTS 5

/* A median, and the standard deviation that the median deviation from it implies. */
struct spread {
	double median, sigma;
};

/* Of an array of doubles, which it overwrites. */
struct spread spread_of(GArray *values);

enum verdict {
	VERDICT_IGNORED, /* Hardly active. */
	VERDICT_USUAL,
	VERDICT_HIGH,
	VERDICT_LOW,
	VERDICT_MIX, /* The level is as usual. */
};

struct judgement {
	enum verdict verdict;
	bool has_new_mix;
	double level;  /* In percent of one core. */
	double excess; /* How much of a core is unusual. */
};

struct unusual {
	size_t first, n_slots;        /* Among the profile's slots. */
	struct judgement *judgements; /* For each of those. */
	size_t n_active;
	double usual_level;
};

/* Judges consecutive slots of one source. The profile needs LOAD_HITS. With `by_samples` the level
 * is that of the profile's samples, and not the kernel's count of CPU time. */
struct unusual *unusual_new(const struct profile *p, size_t first, size_t n_slots, bool by_samples,
			    struct reply *reply);
void unusual_free(struct unusual *u);
DEFINE_AUTO_FREE(unusual)
