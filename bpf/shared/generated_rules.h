/* What is known about the frames of generated code, which has no unwind table. The daemon finds it
 * out from the instructions (daemon/track/generated_frame.h), and BPF then needs no help there.
 *
 * The tables are caches that all processes share, without a lock. A JIT compiler may put other
 * code at an address at any time, and nothing reports that. So a rule's `check` covers the code
 * that the rule was made from, and the rule itself, which also guards against a half-written entry.
 */
#pragma once

#include "bpf/shared/hash.h"
#include "bpf/shared/unwind_table.h"

#define GENERATED_RULES 16384
#define FRAMED_CALLS 16384
#define ASKING_PROCESSES 1024
/* BPF searches at most so much of a frame for return addresses. */
#define MAX_SCANNED_WORDS 64
/* Code is checked in aligned blocks of this size, which never span two pages. */
#define CODE_BLOCK_SIZE 32

/* A rule for some of the addresses in one block of code. It is found by the key of the pc, or else
 * by that of the block. */
struct generated_rule {
	/* Its upper half is that of the key, which turns down other entries without reading code.
	 */
	__u64 check;
	__u32 addresses; /* A bit for each byte of the block. */
	/* From the block to the instruction that tells the size of the frame, in the epilogue. */
	__s32 witness;
	/* UNWIND_NONE means that the frame pointer is right. */
	union {
		struct unwind_rule rule;
		__u64 words[2];
	};
};

struct generated_rules {
	struct generated_rule rules[GENERATED_RULES];
	/* The calls that are made with a frame pointer, as generated_call_check(). Most of a stack
	 * is such calls, and BPF adds those that it can tell by itself. */
	__u64 framed_calls[FRAMED_CALLS];
	/* Before this time, BPF cuts a process's stacks where it would ask for a rule. That bounds
	 * the daemon's work on code that keeps changing, or that cannot be followed. */
	__u64 ask_after_ns[ASKING_PROCESSES];
};

struct code_block {
	__u64 words[CODE_BLOCK_SIZE / 8];
};

SHARED_INLINE __u64 generated_key(__u64 exec_id, __u64 pc)
{
	return hash_word(hash_word(0, exec_id), pc);
}

SHARED_INLINE __u64 *generated_ask_after(struct generated_rules *all, __u64 exec_id)
{
	return &bounded_at(all->ask_after_ns, hash_word(0, exec_id));
}

SHARED_INLINE __u64 code_block_start(__u64 address)
{
	return address - address % CODE_BLOCK_SIZE;
}

SHARED_INLINE __u64 generated_block_key(__u64 exec_id, __u64 pc)
{
	return generated_key(exec_id, ~code_block_start(pc));
}

/* Returns whether the entry may be the one with that key, and has a rule for the pc. */
SHARED_INLINE bool generated_may_fit(const struct generated_rule *entry, __u64 key, __u64 pc)
{
	return (entry->check ^ key) >> 32 == 0 && entry->addresses >> pc % CODE_BLOCK_SIZE & 1;
}

/* Returns what the entry's check must be. `code` is its block and then that of its witness. Code
 * that cannot be read counts as zeros. */
SHARED_INLINE __u64 generated_check(const struct generated_rule *entry, __u64 key,
				    const struct code_block code[2])
{
	__u64 hash = hash_word(key + entry->witness, entry->addresses);
	hash = hash_word(hash_word(hash, entry->words[0]), entry->words[1]);
	for (unsigned i = 0; i < CODE_BLOCK_SIZE / 8; i++)
		hash = hash_word(hash_word(hash, code[0].words[i]), code[1].words[i]);
	return key >> 32 << 32 | (__u32)hash;
}

SHARED_INLINE __u64 generated_call_check(__u64 key, const struct code_block *code)
{
	for (unsigned i = 0; i < CODE_BLOCK_SIZE / 8; i++)
		key = hash_word(key, code->words[i]);
	return key;
}
