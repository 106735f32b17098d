/* Keeps a share of a series of ticks. Keeping every nth would fall into step with a program whose
 * work repeats, and a coin for each tick would make the totals noisy. This is Chromy's sequential
 * sampling, which has neither fault: each tick is kept with exactly the same chance, and the number
 * kept so far is always the number that is due, rounded down or up. */
#pragma once

#include "bpf/shared/bounds.h"

/* The greatest `whole`. As a bit of the state, it says that the number kept is rounded up. The bits
 * below it are the fraction of a tick that is due, in parts of `whole`. */
#define THINNING_ONE 0x8000U

SHARED_INLINE bool thinning_draw(__u32 random, __u32 part, __u32 whole)
{
	return ((__u64)random * whole >> 32) < part;
}

/* Returns whether to keep this tick, of which `part` in `whole` are wanted. *state starts as 0. */
SHARED_INLINE bool thinning_step(__u16 *state, __u32 part, __u32 whole, __u32 random)
{
	if (part >= whole)
		return true;
	bool was_ahead = *state & THINNING_ONE;
	__u32 before = (*state & ~THINNING_ONE) % whole, after = (before + part) % whole;
	bool is_ahead, is_kept;
	if (after >= before) {
		is_kept = !was_ahead && thinning_draw(random, part, whole - before);
		is_ahead = was_ahead || is_kept;
	} else {
		is_ahead = was_ahead && thinning_draw(random, after, before);
		is_kept = !was_ahead || is_ahead;
	}
	*state = after | (is_ahead ? THINNING_ONE : 0);
	return is_kept;
}

/* The same for items of different sizes, which are in 2^-32 of what one that is kept stands for.
 * Each draw is made beforehand, so it is known early how large the next item must be. */
struct thinning_sum {
	__u32 due;  /* The fraction. */
	__u32 room; /* The next item is kept if it is larger. */
	__u32 is_ahead;
};

/* *s starts as zeros, and then takes an item of size 0. */
SHARED_INLINE bool thinning_add(struct thinning_sum *s, __u32 size, __u32 random)
{
	bool is_kept = size > s->room;
	__u64 sum = (__u64)s->due + size;
	s->is_ahead += is_kept - (sum >> 32);
	s->due = sum;
	s->room = s->is_ahead ? ~s->due + ((__u64)random * s->due >> 32)
			      : (__u64)random * (__u32)~s->due >> 32;
	return is_kept;
}
