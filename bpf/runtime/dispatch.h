/* Calls the walker of the runtime that a sampled process runs. A walker is the BPF code that reads
 * one runtime's frames.
 *
 * Each walker is a separate program, which the daemon loads when it first meets that runtime. So a
 * host has no overhead for runtimes that it does not run, and the verifier's limits on instructions
 * and on call depth apply to each walker separately and not to their sum.
 *
 * A walker is entered by a tail call, which never returns to the function that makes it. But a tail
 * call from a function other than the program's entry point replaces only that function: when the
 * walker ends, that function's caller continues. dispatch_call() uses this to get an ordinary
 * indirect call. */
#pragma once

#include "bpf/maps.h"
#include "bpf/task/task.h"

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 8192);
	__type(key, struct runtime_key);
	__type(value, struct runtime_entry);
} described SEC(".maps");

/* The walkers, indexed by runtime number. A program can tail-call only programs of its own type, so
 * the timer and the hook for the end of a wait each have their own array. */
struct walkers {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, MAX_RUNTIMES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} tick_walkers SEC(".maps"), wait_walkers SEC(".maps");

/* Finds the daemon's description of a process for one style of walker. A child that has forked but
 * not called exec uses its parent's description, or a sibling's, until it has its own. */
SHARED_INLINE const struct runtime_entry *dispatch_find(const struct sample_record *record,
							enum walker_style style)
{
	struct runtime_key key = {record->exec_id, style, false};
	const struct runtime_entry *entry = bpf_map_lookup_elem(&described, &key);
	if (entry || !record->parent_exec_id)
		return entry;
	key.exec_id = record->parent_exec_id;
	entry = bpf_map_lookup_elem(&described, &key);
	key.is_for_children = true;
	return entry ?: bpf_map_lookup_elem(&described, &key);
}

/* Leaves the current process's entry in s->runtime, and returns whether it has one. */
__noinline int dispatch_prepare(struct scratch *s, __u32 style)
{
	const struct runtime_entry *entry = s ? dispatch_find(&s->record, style) : 0;
	if (entry)
		s->runtime = *entry;
	return entry != 0;
}

/* Calls the walker, or does nothing if it is not loaded. The verifier requires a return value. The
 * value is meaningless, and the asm statement keeps the compiler from optimizing it away. */
static __noinline int dispatch_call(void *ctx, struct walkers *walkers, __u32 runtime)
{
	int result = 0;
	bpf_tail_call(ctx, walkers, runtime);
	asm volatile("" : "+r"(result));
	return result;
}

/* Runs the process's walker of that style, if it has one. The walker finds the sample in the
 * scratch buffer and leaves its results there. */
SHARED_INLINE void dispatch(void *ctx, struct walkers *walkers, struct scratch *s,
			    enum walker_style style)
{
	if (!control.n_described[style] || !dispatch_prepare(s, style))
		return;
	int result = dispatch_call(ctx, walkers, s->runtime.runtime);
	asm volatile("" : : "r"(result));
}
