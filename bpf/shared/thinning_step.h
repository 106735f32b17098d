/* Picks a given share of a series of ticks.
 *
 * Keeping every nth tick would alias with a program whose work is periodic, and an independent
 * random choice for each tick would make the totals noisy. This is Chromy's sequential sampling,
 * which has neither fault. Each tick is kept with exactly the same probability, and the number kept
 * so far is always the expected number, rounded down or up. The state is the fractional part of the
 * expected number, and one bit that says which way it is rounded. */
#pragma once

#include "bpf/shared/bounds.h"

/* The largest allowed `whole`. As a bit of the state, it says that the number kept is rounded up.
 * The bits below it hold the fractional part of the expected number, in units of 1/`whole`. */
#define THINNING_ONE 0x8000U

SHARED_INLINE bool thinning_draw(__u32 random, __u32 part, __u32 whole)
{
	return ((__u64)random * whole >> 32) < part;
}

/* Returns whether to keep this tick, if `part` out of every `whole` are wanted. *state starts as
 * 0. */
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

/* The state of the same method for items of different sizes. A size is in units of 2^-32 of the
 * weight that a kept item represents. The random draw for each item is made in advance, so `room`
 * tells beforehand how large the next item must be to be kept. */
struct thinning_sum {
	__u32 due;  /* The fractional part of the sum of all sizes. */
	__u32 room; /* The next item is kept if it is larger than this. */
	__u32 is_ahead;
};

/* Returns whether to keep an item of that size. To initialize *s, zero it and then add an item of
 * size 0. */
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
