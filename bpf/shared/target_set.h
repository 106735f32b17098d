/* A set of targets, by the small numbers that the daemon gives them while they are enabled. */
#pragma once

#include "bpf/shared/bounds.h"

#define MAX_TARGETS 256
#define TARGET_SET_WORDS (MAX_TARGETS / 64)

struct target_set {
	__u64 words[TARGET_SET_WORDS];
};

SHARED_INLINE bool target_set_empty(const struct target_set *s)
{
	__u64 any = 0;
	for (int i = 0; i < TARGET_SET_WORDS; i++)
		any |= s->words[i];
	return !any;
}

SHARED_INLINE bool target_set_has(const struct target_set *s, __u32 id)
{
	return bounded_at(s->words, id / 64) >> id % 64 & 1;
}

SHARED_INLINE void target_set_put(struct target_set *s, __u32 id, bool member)
{
	__u64 *word = &bounded_at(s->words, id / 64);
	*word = (*word & ~(1ULL << id % 64)) | (__u64)member << id % 64;
}

SHARED_INLINE void target_set_add(struct target_set *s, const struct target_set *other)
{
	for (int i = 0; i < TARGET_SET_WORDS; i++)
		s->words[i] |= other->words[i];
}

SHARED_INLINE void target_set_keep(struct target_set *s, const struct target_set *other)
{
	for (int i = 0; i < TARGET_SET_WORDS; i++)
		s->words[i] &= other->words[i];
}

SHARED_INLINE void target_set_remove(struct target_set *s, const struct target_set *other)
{
	for (int i = 0; i < TARGET_SET_WORDS; i++)
		s->words[i] &= ~other->words[i];
}

/* Removes and returns the lowest member, or MAX_TARGETS if there is none. */
SHARED_INLINE __u32 target_set_pop(struct target_set *s)
{
	for (int i = 0; i < TARGET_SET_WORDS; i++) {
		__u64 word = s->words[i];
		if (word) {
			s->words[i] = word & (word - 1);
			/* BPF has no instruction to count trailing zeros. */
			return i * 64 + __builtin_popcountll((word ^ (word - 1)) >> 1);
		}
	}
	return MAX_TARGETS;
}

#define target_set_foreach(id, set)                                         \
	for (struct target_set left_ = *(set); !target_set_empty(&left_);)  \
		for (__u32 id = target_set_pop(&left_); (id) < MAX_TARGETS; \
		     (id) = target_set_pop(&left_))
