/* Finds the slots that differ from the rest of a range, either in their level of CPU use or in
 * their mix of functions.
 *
 * "Usual" is defined by the median. A mean would be pulled up by a burst that fills much of the
 * range, and the burst would hide itself. To stand out, a slot must differ by more than sampling
 * noise, by more than the range's own slot-to-slot variation, and by enough to matter. The first
 * test alone would flag every slot of a large host, whose many samples leave little noise. */
#pragma once

#include "query/model/profile.h"

/* The least number of active slots from which a usual level or mix is derived. */
#define UNUSUAL_MIN_SLOTS 5

/* A median, and a standard deviation that is estimated from the median absolute deviation. */
struct spread {
	double median, sigma;
};

/* Returns the spread of an array of doubles. Overwrites the array's contents. */
struct spread spread_of(GArray *values);

enum verdict {
	VERDICT_IGNORED, /* The target was active for less than half of the slot. */
	VERDICT_USUAL,
	VERDICT_HIGH,
	VERDICT_LOW,
	VERDICT_MIX, /* The level is usual, but the mix of functions is not. */
};

struct judgement {
	enum verdict verdict;
	bool has_new_mix;
	double level;  /* In percent of one core. */
	double excess; /* The size of the deviation, in percent of one core. */
};

struct unusual {
	size_t first, n_slots;        /* The judged slots, as indexes into the profile's slots. */
	struct judgement *judgements; /* One for each judged slot. */
	size_t n_active;
	double usual_level;
};

/* Judges consecutive slots of one source. The profile must have been loaded with LOAD_HITS. With
 * `by_samples`, a slot's level is computed from the profile's samples instead of the kernel's count
 * of CPU time. */
struct unusual *unusual_new(const struct profile *p, size_t first, size_t n_slots, bool by_samples,
			    struct reply *reply);
void unusual_free(struct unusual *u);
DEFINE_AUTO_FREE(unusual)
