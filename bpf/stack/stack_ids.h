/* Replaces stacks by ids, so that the ring need not carry the same frames again and again.
 *
 * There are two kinds of stack map. For "our own" map, the id is a hash of the callers. BPF keeps
 * only the ids that it has sent (control.seen_ids), and the daemon keeps the frames
 * (daemon/kernel/stack_map.h). A stack whose id is not in the table is sent inline with its id, and
 * after that the id and the leaf are enough. The kernel's BPF_MAP_TYPE_STACK_TRACE maps can hold
 * only stacks that the kernel itself has walked, so they serve the targets that unwind by frame
 * pointers.
 *
 * A stack that a map cannot take is sent inline, so a collision in a table loses nothing. */
#pragma once

#include "bpf/maps.h"

#define HASHED_AT_ONCE 32

PRIVATE __u64 stack_map_is_full; /* Set by the daemon, while it has no room for more frames. */

LOOP_CALLBACK(hash_next_callers, __u32 turn, struct scratch **context)
{
	struct scratch *s = *context;
	__u32 first = 1 + turn * HASHED_AT_ONCE;
	__u64 hash = s->hash;
	for (__u32 i = 0; i < HASHED_AT_ONCE && first + i < s->n_frames; i++)
		hash = hash_word(hash, *scratch_frame(s, s->first_frame + first + i));
	s->hash = hash;
	return false;
}

SHARED_INLINE void stack_inline(struct scratch *s, struct stack_ref *ref, __u64 id)
{
	*ref = (struct stack_ref){
		.id = id,
		.place = s->n_frames ? STACK_INLINE : STACK_ABSENT,
		.n_inline = s->n_frames,
	};
	s->first_frame += s->n_frames;
}

/* Fills in *ref for the s->n_frames frames at s->first_frame, using our own map. `salt` gives
 * different ids to stacks that the daemon treats differently. */
SHARED_INLINE void stack_to_own_map(struct scratch *s, struct stack_ref *ref, __u64 salt)
{
	if (s->n_frames < 2 || stack_map_is_full) {
		stack_inline(s, ref, 0);
		return;
	}
	s->hash = hash_word(control.stack_epoch, salt);
	bpf_loop((s->n_frames + HASHED_AT_ONCE - 2) / HASHED_AT_ONCE, hash_next_callers, &s, 0);
	__u64 id = s->hash | 1ULL << 63;
	if (bounded_at(control.seen_ids, id) == id)
		*ref = (struct stack_ref){id, *scratch_frame(s, s->first_frame), STACK_SEEN, 0};
	else
		stack_inline(s, ref, id);
}

/* To be called once the sample is in the ring. Any earlier, another CPU could send the bare id
 * before the daemon has the frames. */
SHARED_INLINE void stack_mark_seen(const struct stack_ref *ref)
{
	__u64 id = ref->id;
	if (ref->place == STACK_INLINE && id)
		bounded_at(control.seen_ids, id) = id;
}

/* Has the kernel walk a stack, into s->n_frames frames at s->first_frame. */
SHARED_INLINE void stack_from_kernel(struct scratch *s, struct bpf_perf_event_data *ctx,
				     __u64 flags)
{
	__u64 first = bounded_modulo(s->first_frame, UNWIND_MAX_FRAMES);
	long size = bpf_get_stack(ctx, &s->frames[first], KERNEL_MAX_FRAMES * sizeof(__u64), flags);
	s->n_frames = size > 0 ? (__u64)size / sizeof(__u64) : 0;
}

/* Has the kernel walk a stack into its own stack map. */
SHARED_INLINE void stack_to_kernel_map(struct scratch *s, struct bpf_perf_event_data *ctx,
				       struct stack_ref *ref, __u64 flags)
{
	__u64 number = control.kernel_stack_map;
	long id = number ? bpf_get_stackid(ctx, &stacks_1, flags)
			 : bpf_get_stackid(ctx, &stacks_0, flags);
	if (id >= 0) {
		*ref = (struct stack_ref){.id = number << 32 | id, .place = STACK_KERNEL_MAP};
		return;
	}
	stack_from_kernel(s, ctx, flags);
	stack_inline(s, ref, 0);
}
