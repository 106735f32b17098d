/* What the walkers share that describe functions by their names (named_records.h). An id is a hash
 * of the texts and not of an address, so memory that is reused cannot bring back an old name, and
 * forked workers have the same ids. Like walker.h, this compiles in BPF and in the daemon. */
#pragma once

#include "bpf/runtime/beside_stack.h"
#include "bpf/runtime/named_records.h"

#define NAMED_PAGE_BYTES 4096
#define NAMED_WINDOW_BYTES 1024
#define NAMED_HASHED_WORDS 32

/* A copy of a part of a stack. A read costs about the same whatever its size, so it takes the
 * callers' frames too. */
struct named_window {
	__u64 start, size;
	__u64 at; /* The offset of what was asked for last. */
	__u64 words[NAMED_WINDOW_BYTES / 8];
};

struct named_walk {
	struct beside_stack stack;
	__u64 own_salt; /* Unlike the stack's, it differs between the workers of a pool. */
	/* Where the process has the texts of the function that is being identified. */
	struct named_span {
		__u64 address, size;
	} spans[N_NAMED_TEXTS];
	__u64 hash; /* Of those, so far. */
	__u64 words[NAMED_HASHED_WORDS + 1];
	__u64 n_text_bytes;
	struct named_record record;
	char texts[N_NAMED_TEXTS * NAMED_MAX_TEXT_BYTES];
};

SHARED_INLINE void named_window_clear(struct named_window *w)
{
	w->start = w->size = 0;
}

/* Makes `size` bytes at an aligned address available to named_word(). Reads on to the page's end if
 * `looks_up`, and otherwise back to its start. */
__noinline int named_window_take(struct named_window *w, __u64 address, __u64 size, __u32 looks_up)
{
	if (!w || address % 8)
		return false;
	if (address < w->start || address + size > w->start + w->size) {
		__u64 spare = (looks_up ? -(address + size) : address) % NAMED_PAGE_BYTES;
		__u64 n_bytes = bounded_to(size + spare, NAMED_WINDOW_BYTES);
		w->start = looks_up ? address : address + size - n_bytes;
		bool is_read = bpf_probe_read_user(w->words, n_bytes, (void *)w->start) == 0;
		w->size = is_read ? n_bytes : 0;
	}
	w->at = address - w->start;
	return w->size != 0;
}

SHARED_INLINE __u64 named_word(const struct named_window *w, __u64 offset)
{
	return bounded_at(w->words, (w->at + offset) / 8);
}

/* Begins to identify a function. */
SHARED_INLINE void named_begin(struct named_walk *n)
{
	n->hash = n->stack.salt;
	__builtin_memset(n->spans, 0, sizeof(n->spans));
}

/* Takes one of its texts, for which the caller has a hash. */
SHARED_INLINE void named_take_hashed(struct named_walk *n, enum named_text text, __u64 address,
				     __u64 size, __u64 hash)
{
	n->spans[bounded_to(text, N_NAMED_TEXTS - 1)] = (struct named_span){address, size};
	n->hash = hash_word(n->hash + text + (size << 2), hash);
}

/* Takes one of its texts, and hashes the end, where paths differ most. Returns false if it cannot
 * be read. */
__noinline int named_take(struct named_walk *n, __u32 text, __u64 address, __u64 size)
{
	if (!n || size >> 32)
		return false;
	__u64 n_bytes = bounded_to(size, 8 * NAMED_HASHED_WORDS);
	n->words[bounded_to(n_bytes / 8, NAMED_HASHED_WORDS)] = 0;
	if (bpf_probe_read_user(n->words, n_bytes, (void *)(address + size - n_bytes)) < 0)
		return false;
	__u64 sum = 0;
	for (__u64 i = 0; i < NAMED_HASHED_WORDS && 8 * i < n_bytes; i++)
		sum = (sum ^ sum >> 31 ^ n->words[i]) * 0x9e3779b97f4a7c15ULL;
	named_take_hashed(n, text, address, size, sum);
	return true;
}

/* Likewise for a text that ends with a zero. */
SHARED_INLINE bool named_take_string(struct named_walk *n, enum named_text text, __u64 address)
{
	long size = bpf_probe_read_user_str(n->texts, NAMED_MAX_TEXT_BYTES + 1, (void *)address);
	return size > 0 && named_take(n, text, address, size - 1);
}

SHARED_INLINE bool named_copy(struct named_walk *n, enum named_text text)
{
	__u64 size = bounded_to(n->spans[text].size, NAMED_MAX_TEXT_BYTES);
	char *to = &n->texts[bounded_to(n->n_text_bytes, 2 * NAMED_MAX_TEXT_BYTES)];
	n->record.sizes[text] = size;
	n->n_text_bytes += size;
	return !size || bpf_probe_read_user(to, size, (void *)n->spans[text].address) == 0;
}

/* Returns the function's id, and describes it to the daemon if that is new. Returns 0, which makes
 * an unread frame, if a text cannot be read. */
__noinline __u64 named_finish(struct named_walk *n, __u32 kind, __u32 first_line)
{
	if (!n)
		return 0;
	__u64 id = runtime_id(n->stack.salt, hash_word(n->hash, (__u64)kind << 32 | first_line));
	if (runtime_was_sent(id))
		return id;
	n->record = (struct named_record){{RECORD_RUNTIME_CODE, n->stack.runtime, id},
					  .first_line = first_line,
					  .kind = kind};
	n->n_text_bytes = 0;
	if (!named_copy(n, NAMED_OWNER) || !named_copy(n, NAMED_NAME) || !named_copy(n, NAMED_FILE))
		return 0;
	__u64 size = sizeof(n->record) + bounded_to(n->n_text_bytes, sizeof(n->texts));
	if (bpf_ringbuf_output(&ring, &n->record, size, BPF_RB_NO_WAKEUP) == 0)
		runtime_mark_sent(id);
	else
		n->stack.all_sent = false;
	return id;
}
