/* What a runtime's walker uses to read a process and to name its code.
 *
 * A thread that is waiting cannot be sampled, so the daemon walks it with the same code. A walker
 * therefore knows nothing of tasks or maps, and calls no BPF helper but those for which
 * runtime/common/host_bpf.h has a stand-in. */
#pragma once

#ifdef __bpf__
#include "bpf/maps.h"
#define runtime_seen_ids control.seen_ids
#endif

#include "bpf/shared/bounds.h"
#include "bpf/shared/hash.h"
#include "bpf/shared/records.h"

/* The description in s->runtime, as the runtime's own struct. */
#define walker_description(s, type)                                                            \
	({                                                                                     \
		_Static_assert(sizeof(type) <= sizeof((s)->runtime.description), "too large"); \
		(const type *)(s)->runtime.description;                                        \
	})

/* Reads a word of the sampled process's memory. Returns 0 if it cannot. */
SHARED_INLINE __u64 runtime_read(__u64 address)
{
	__u64 word;
	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* Returns the salt that goes into every id, so that an id is valid for one process and one
 * epoch. */
SHARED_INLINE __u64 runtime_salt(__u64 epoch, __u64 exec_id)
{
	return hash_word(epoch, exec_id);
}

/* Turns a hash that was seeded with the salt into an id. */
SHARED_INLINE __u64 runtime_id(__u64 salt, __u64 hash)
{
	return (hash & ~RUNTIME_OWNER_MASK) | (salt & RUNTIME_OWNER_MASK) | RUNTIME_ID_BIT;
}

/* Returns whether the daemon has been sent this id. Ids that collide evict each other from the
 * table, so a description may be sent more than once. */
SHARED_INLINE bool runtime_was_sent(__u64 id)
{
	return bounded_at(runtime_seen_ids, id) == id;
}

SHARED_INLINE void runtime_mark_sent(__u64 id)
{
	bounded_at(runtime_seen_ids, id) = id;
}
