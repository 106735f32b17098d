/* The maps and globals that all parts of the sampling program use. A runtime's program is an object
 * of its own, and the daemon gives it the same maps, by their names. */
#pragma once

#include "bpf/shared/control.h"
#include "bpf/shared/hash.h"
#include "bpf/shared/member_counts.h"
#include "bpf/shared/records.h"
#include "bpf/shared/unwind_state.h"
#include "bpf/task/kernel_types.h"

/* Marks a global that only its own object uses. `control` has to be alone in .bss, for that section
 * to be the same in every object. */
#define PRIVATE SEC(".data")

/* The inode of the daemon's pid namespace, or 0 if that is the root one. */
const volatile __u32 pid_namespace;

struct control control;

/* A sample as it is put together. All state that a loop changes is here and not on the stack, where
 * newer verifiers would follow each value that it takes. */
struct scratch {
	struct target_set targets, left;
	struct stack_copy copy; /* Its state is that of the walk. */
	struct pt_regs regs;
	struct mapping_list list;
	struct mapping_entry mapping;
	struct unwind_rule rule;
	__u64 hash;
	__u64 salt; /* Of the keys in known_rules. */
	__u32 first_frame, n_frames;

	struct runtime_entry runtime; /* For the walker that is being called. */
	struct sample_record record;
	/* More than is needed, so that an index can be masked. */
	__u64 frames[2 * UNWIND_MAX_FRAMES];

	struct quick_window window;
	__u16 credit[MAX_TARGETS];
	/* The verifier adds the greatest offset in the window to the greatest size. */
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

/* This cannot fill up: a target has a path, the id that the daemon found, and the one that BPF
 * made. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4 * MAX_TARGETS);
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

/* Waking the daemon costs more than a sample does, so it normally comes once a slot, by itself. */
SHARED_INLINE __u64 ring_flags(bool urgent)
{
	return urgent || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= control.ring_wake_bytes
		       ? BPF_RB_FORCE_WAKEUP
		       : BPF_RB_NO_WAKEUP;
}
