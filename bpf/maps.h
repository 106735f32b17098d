/* The maps and globals that all parts of the sampling program use. Each runtime's walker is a
 * separate BPF object. The daemon makes it share these maps, which it matches by name
 * (daemon/kernel/walkers.c). */
#pragma once

#include "bpf/shared/control.h"
#include "bpf/shared/hash.h"
#include "bpf/shared/member_counts.h"
#include "bpf/shared/records.h"
#include "bpf/shared/unwind_state.h"
#include "bpf/task/kernel_types.h"

/* Marks a global that is not shared between BPF objects. The objects share their .bss, so that
 * section must be identical in all of them and may hold only `control`. */
#define PRIVATE SEC(".data")

/* The inode of the daemon's pid namespace, or 0 if that is the root one. */
const volatile __u32 pid_namespace;

struct control control;

/* The per-CPU workspace in which a sample is built. All state that a loop changes is kept here and
 * not on the BPF stack, where newer verifiers would track each value that it takes. */
struct scratch {
	struct target_set targets, left;
	struct stack_copy copy; /* copy.state is the current state of the stack walk. */
	struct pt_regs regs;
	__u64 leaf_sp; /* The user stack pointer, before the walk moves it. */
	struct mapping_list list;
	struct mapping_entry mapping;
	struct unwind_rule rule;
	__u64 hash;
	__u64 salt; /* Mixed into the keys of control.known_rules. */
	__u32 first_frame, n_frames;
	/* The value of n_frames at the last frame that a frame pointer led to. */
	__u64 loose_frame;
	__u64 last_sent_code; /* Identifies the code in the last stack copy that had any. */
	struct generated_rule generated;
	struct code_block code[2];

	struct runtime_entry runtime; /* Describes the process to the walker being called. */
	struct stepping stepping;
	struct sample_record record;
	/* Holds the kernel frames and then the user frames. It directly follows `record`, so that
	 * the two can be sent as one block. Its length is a power of two, so that an index can be
	 * masked. */
	__u64 frames[2 * UNWIND_MAX_FRAMES];

	struct quick_window window;
	/* The state of thinning_step() for each target on this CPU. */
	__u16 credit[MAX_TARGETS];
	/* Padding for the verifier, which checks a read into the window by adding the largest
	 * possible offset to the largest possible size. */
	char never_written[QUICK_WINDOW_SIZE];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF); /* The daemon sets the size. */
} ring SEC(".maps");

/* Maps each selector to the targets that have it. The map cannot fill up: a cgroup target has at
 * most a path, the cgroup id that the daemon found, and the id that BPF added. The daemon counts
 * the ids that globs add. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4 * MAX_TARGETS + MAX_MATCHES);
	__type(key, struct selector_key);
	__type(value, struct target_set);
} selectors SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_MEMBERS);
	__type(key, __u32);
	__type(value, struct member);
} members SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct mapping_list);
} mapping_lists SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_MAPPINGS);
	__type(key, __u32);
	__type(value, struct mapping_entry);
} mappings SEC(".maps");

struct arena {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(union unwind_cell));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, MAX_ARENAS);
	__type(key, __u32);
	__array(values, struct arena);
} arenas SEC(".maps");

struct kernel_stack_map {
	__uint(type, BPF_MAP_TYPE_STACK_TRACE);
	__uint(max_entries, KERNEL_STACK_MAP_ENTRIES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, KERNEL_MAX_FRAMES * sizeof(__u64));
} stacks_0 SEC(".maps"), stacks_1 SEC(".maps");

SHARED_INLINE struct scratch *scratch_get(void)
{
	__u32 zero = 0;
	return bpf_map_lookup_elem(&scratch, &zero);
}

SHARED_INLINE __u64 *scratch_frame(struct scratch *s, __u64 index)
{
	return &bounded_at(s->frames, index);
}

/* Returns the flags for a write to the ring. Waking the daemon costs more than taking a sample, so
 * it is woken only for an urgent record or when the ring is filling up. Otherwise it reads the ring
 * on its own timer, once per slot. */
SHARED_INLINE __u64 ring_flags(bool urgent)
{
	return urgent || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= control.ring_wake_bytes
		       ? BPF_RB_FORCE_WAKEUP
		       : BPF_RB_NO_WAKEUP;
}
