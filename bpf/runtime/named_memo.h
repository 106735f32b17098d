/* Remembers the function and the line that were found for a frame, where that takes many reads.
 *
 * The walker makes the key from what changes when the code is freed or moved, and from `own_salt`,
 * since forked workers put different code at the same addresses. A class or a package can also be
 * renamed in place, so an entry is worked out anew at every sixteenth use. */
#pragma once

#include "bpf/runtime/named_walk.h"

#define NAMED_MEMO_GAP 16
#define NAMED_MEMO_MAX_USES 512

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

/* Returns false unless the entry has been confirmed `n_needed` times. */
SHARED_INLINE bool named_recall(__u64 key, __u32 n_needed, struct runtime_frame *ret)
{
	struct named_memo *memo = &bounded_at(named_memos, key);
	__u64 code = *(volatile __u64 *)&memo->code;
	__u32 line = *(volatile __u32 *)&memo->line, n_uses = memo->n_uses;
	/* The key keeps the frames of a stack from being due all at once. */
	if (memo->check != (key ^ code ^ line) || n_uses < n_needed ||
	    (n_uses + (key >> 32)) % NAMED_MEMO_GAP == 0 || !runtime_was_sent(code))
		return false;
	memo->n_uses++;
	ret->code = code;
	ret->place = (__s32)line;
	return true;
}

SHARED_INLINE void named_remember(__u64 key, const struct runtime_frame *frame)
{
	struct named_memo *memo = &bounded_at(named_memos, key);
	__u32 line = frame->place;
	__u64 check = key ^ frame->code ^ line;
	bool is_ours = memo->check == (key ^ memo->code ^ memo->line);
	if (memo->check == check)
		memo->n_uses = memo->n_uses < NAMED_MEMO_MAX_USES
				       ? memo->n_uses + 1
				       : NAMED_MEMO_MAX_USES + (memo->n_uses + 1) % NAMED_MEMO_GAP;
	else if (!is_ours && memo->n_uses >= NAMED_MEMO_GAP)
		memo->n_uses -= NAMED_MEMO_GAP; /* The busier code keeps the entry. */
	else if (frame->code)
		*memo = (struct named_memo){check, frame->code, line, 0};
}
