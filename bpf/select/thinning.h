/* Drops timer ticks so that each target is sampled at its own frequency. The timer runs a little
 * faster than the fastest target needs (daemon/kernel/timer/beat.h), so its ticks are thinned once
 * for all targets, and then again for each slower target. */
#pragma once

#include "bpf/maps.h"
#include "bpf/shared/beat_rate.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u16);
} tick_credit SEC(".maps");

LOOP_CALLBACK(thin_next_target, __u32 unused, struct scratch **context)
{
	struct scratch *s = *context;
	__u64 id = target_set_pop(&s->left);
	if (id >= MAX_TARGETS)
		return true;
	bool is_kept =
		thinning_step(&bounded_at(s->credit, id), bounded_at(control.frequency_hz, id),
			      control.fastest_hz, bpf_get_prandom_u32());
	target_set_put(&s->targets, id, is_kept);
	return false;
}

/* Reduces s->targets to the targets that get this tick, and returns whether any are left. */
SHARED_INLINE bool thin_targets(struct scratch *s)
{
	__u32 zero = 0;
	__u16 *credit = bpf_map_lookup_elem(&tick_credit, &zero);
	__u32 kept = beat_rate_kept(&control.beat, bpf_get_smp_processor_id(), control.fastest_hz);
	if (!credit || !thinning_step(credit, kept, THINNING_ONE, bpf_get_prandom_u32()))
		return false;
	s->left = s->targets;
	target_set_keep(&s->left, &control.slower);
	if (target_set_empty(&s->left))
		return true;
	bpf_loop(MAX_TARGETS, thin_next_target, &s, 0);
	return !target_set_empty(&s->targets);
}
