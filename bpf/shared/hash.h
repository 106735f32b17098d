/* The hash behind stack ids and selector keys, the same in BPF and in the daemon. */
#pragma once

#include "bpf/shared/target_set.h"

SHARED_INLINE __u64 hash_word(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 29;
}

/* Text is hashed from a zero-padded block of this size; whatever does not fit is left out. */
struct hash_text {
	union {
		char text[256];
		__u64 words[32];
	};
};

SHARED_INLINE __u64 hash_text(__u64 hash, const struct hash_text *block)
{
	for (unsigned i = 0; i < sizeof(block->words) / sizeof(block->words[0]); i++)
		hash = hash_word(hash, block->words[i]);
	return hash;
}
