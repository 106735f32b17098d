/* Looks for addresses in the sampled thread's native stack. That is the only way to tell which
 * thread runs a state of Python 3.8 or 3.9, where nothing in the state points to the stack. */
#pragma once

#include "bpf/runtime/python/python_state.h"

#define PYTHON_SCAN_BYTES (128 << 10)
#define PYTHON_CHUNK_BYTES 512
#define PYTHON_CHUNK_WORDS (PYTHON_CHUNK_BYTES / 8)

SHARED_INLINE __u64 python_chunk_address(const struct python_scratch *p, __u64 index)
{
	return (p->stack_start / PYTHON_CHUNK_BYTES + index) * PYTHON_CHUNK_BYTES;
}

/* Reads a chunk of the stack into p->words, with zeros for what lies outside the stack or cannot be
 * read. Returns false after the last chunk. */
__noinline int python_read_chunk(struct python_scratch *p, __u32 index)
{
	if (!p)
		return false;
	__u64 start = python_chunk_address(p, index);
	if (start >= p->stack_end || !p->n_reads_left)
		return false;
	p->n_reads_left--;
	bpf_probe_read_user(p->words, PYTHON_CHUNK_BYTES, (void *)start);
	if (start >= p->stack_start && start + PYTHON_CHUNK_BYTES <= p->stack_end)
		return true;
	/* Arithmetic in place of branches keeps the loop cheap to verify. */
	for (__u64 i = 0; i < PYTHON_CHUNK_WORDS; i++) {
		__u64 at = start + 8 * i;
		p->words[i] &=
			~(__u64)((__s64)((at - p->stack_start) | (p->stack_end - 1 - at)) >> 63);
	}
	return true;
}

/* Returns the place of the word in the chunk, counted from 1, or 0 if it is not there. */
__noinline int python_chunk_has(const struct python_scratch *p, __u64 word)
{
	for (int i = 0; p && i < PYTHON_CHUNK_WORDS; i++)
		if (p->words[i] == word)
			return i + 1;
	return 0;
}

LOOP_CALLBACK(python_seek_in_chunk, __u32 index, struct python_scratch **context)
{
	struct python_scratch *p = *context;
	if (!python_read_chunk(p, index))
		return true;
	for (int n = 0; n < PYTHON_SOUGHT_WORDS; n++) {
		if (!p->sought[n])
			continue;
		__u64 number = (__u32)python_chunk_has(p, p->sought[n]);
		if (!number)
			return false;
		p->sought[n] = 0;
		if (n == 0)
			p->mark = python_chunk_address(p, index) + 8 * (number - 1);
	}
	return true;
}

/* Returns whether all of p->sought are in the stack, each in the same chunk as the one before or in
 * a higher one. If so, leaves the lowest address of the first in p->mark. */
SHARED_INLINE bool python_stack_has_sought(struct python_scratch *p)
{
	bpf_loop(PYTHON_SCAN_BYTES / PYTHON_CHUNK_BYTES, python_seek_in_chunk, &p, 0);
	return !p->sought[PYTHON_SOUGHT_WORDS - 1];
}

SHARED_INLINE __u64 python_filter_bit(__u64 word)
{
	return word * 0x9e3779b97f4a7c15ULL >> 48;
}

LOOP_CALLBACK(python_filter_chunk, __u32 index, struct python_scratch **context)
{
	struct python_scratch *p = *context;
	if (!python_read_chunk(p, index))
		return true;
	for (int i = 0; i < PYTHON_CHUNK_WORDS; i++) {
		__u64 bit = python_filter_bit(p->words[i]);
		bounded_at(p->filter, bit / 64) |= 1ULL << bit % 64;
	}
	return false;
}

/* Makes the filter, so that a search of many states need not read the stack again for each. */
__noinline int python_make_filter(struct python_scratch *p)
{
	if (!p)
		return 0;
	for (int i = 0; i < PYTHON_FILTER_WORDS; i++)
		((volatile __u64 *)p->filter)[i] = 0;
	bpf_loop(PYTHON_SCAN_BYTES / PYTHON_CHUNK_BYTES, python_filter_chunk, &p, 0);
	p->has_filter = true;
	return 0;
}

SHARED_INLINE bool python_stack_may_have(const struct python_scratch *p, __u64 word)
{
	__u64 bit = python_filter_bit(word);
	return !p->has_filter || (bounded_at(p->filter, bit / 64) >> bit % 64 & 1);
}
