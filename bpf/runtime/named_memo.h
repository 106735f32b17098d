/* Remembers the function and the line that were found for a frame, where that takes many reads.
 *
 * The walker makes the key from words that change when the code is freed or moved. A class or a
 * package can also be renamed in place, so an entry is worked out anew at every sixteenth use. */
#pragma once

#include "bpf/runtime/named_walk.h"

#define NAMED_MEMO_USES 16

/* All CPUs write to the entries without a lock. `check` tells a torn one. */
struct named_memo {
	__u64 check, code;
	__u32 line, n_uses;
};

#ifdef __bpf__
PRIVATE struct named_memo named_memos[8192];
#else
static _Thread_local struct named_memo named_memos[256];
#endif

SHARED_INLINE bool named_recall(__u64 key, struct runtime_frame *ret)
{
	struct named_memo *memo = &bounded_at(named_memos, key);
	__u64 code = *(volatile __u64 *)&memo->code;
	__u32 line = *(volatile __u32 *)&memo->line;
	if (memo->check != (key ^ code ^ line) || ++memo->n_uses % NAMED_MEMO_USES == 0 ||
	    !runtime_was_sent(code))
		return false;
	ret->code = code;
	ret->place = (__s32)line;
	return true;
}

SHARED_INLINE void named_remember(__u64 key, const struct runtime_frame *frame)
{
	__u32 line = frame->place;
	/* The count starts at random, so that the frames of a stack are not all due at once. */
	if (frame->code)
		bounded_at(named_memos, key) = (struct named_memo){
			key ^ frame->code ^ line, frame->code, line, key >> 32};
}
