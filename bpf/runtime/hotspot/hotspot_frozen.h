/* Steps through those frames of a running virtual thread that are on the Java heap.
 *
 * When a virtual thread yields, its frames are "frozen" into a list of StackChunk objects. When it
 * runs again and they are many, only the newest are copied back, and the oldest of those returns to
 * a barrier that fetches more. At the barrier the walk moves into the chunks, and after the last it
 * goes on with the carrier thread's frames. A frozen frame is as it was on the stack, except that
 * its pointers into the stack have become distances in words.
 *
 * The collector moves chunks, so each must point back to the continuation, and only BPF reads them.
 * Where they cannot be followed, one unread frame stands for what is left of them. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_blob.h"

#include ARCH_HEADER(hotspot)

#define HOTSPOT_MAX_EMPTY_CHUNKS 4
#define HOTSPOT_ENTRY_TRIES 16
#define HOTSPOT_MAX_THAW_BYTES (1 << 20)

/* This is the stepper_memory(). */
struct hotspot_walk {
	__u64 entry; /* The ContinuationEntry on the carrier's stack. */
	/* The chunk that the walk is in, or 0, and the end of its frames. */
	__u64 chunk, end;
	__u64 first_pcs[2];
	__u32 n_steps;
	__u32 may_be_freezing;
};

#define hotspot_walk(s) stepper_memory(s, struct hotspot_walk)

/* While frames are being frozen or thawed, they are both on the stack and in a chunk. The JVM
 * freezes them under the frame of doYield(), which holds nothing, and from Java 24 also under a
 * stub or the interpreter, to wait for a monitor. */
SHARED_INLINE void hotspot_note_frame(struct scratch *s, const struct hotspot_rule *rule, __u64 pc,
				      bool is_leaf)
{
	struct hotspot_walk *walk = hotspot_walk(s);
	if (!walk->n_steps) {
		bool may_call_freeze = rule->kind == HOTSPOT_IN_METHOD
					       ? rule->caller_sp <= 16
					       : hotspot_process(s)->version >= 24;
		walk->may_be_freezing =
			rule->way == HOTSPOT_FROZEN || (!is_leaf && may_call_freeze);
	}
	if (walk->n_steps < 2)
		bounded_at(walk->first_pcs, walk->n_steps) = pc;
	walk->n_steps++;
}

SHARED_INLINE __u64 hotspot_read_reference(const struct hotspot_chunk_layout *l, __u64 address)
{
	__u64 word = runtime_read(address);
	if (!l->has_narrow_references)
		return word;
	return (__u32)word ? l->heap_base + ((__u64)(__u32)word << l->heap_shift % 64) : 0;
}

/* Arrives at the frame whose callee has saved its frame pointer at `link`. */
SHARED_INLINE bool hotspot_arrive_frozen(struct scratch *s, __u64 link, __u64 sp)
{
	__u64 distance, return_address;
	if (!stepper_read_stack(s, link, &distance) ||
	    !stepper_read_stack(s, link + 8, &return_address) ||
	    !hotspot_find_heap(hotspot_process(s), return_address))
		return false;
	hotspot_arrive(stepper_state(s), return_address, sp, link + 8 * distance, true);
	return true;
}

/* Arrives at the frame in which the carrier entered the continuation. */
SHARED_INLINE enum unwind_result hotspot_return_to_carrier(struct scratch *s)
{
	struct hotspot_walk *walk = hotspot_walk(s);
	__u64 variable = hotspot_process(s)->chunks.entry_return,
	      fp = walk->entry + HOTSPOT_ENTRY_BYTES;
	__u64 return_address = variable ? runtime_read(variable) : 0;
	walk->chunk = 0;
	hotspot_arrive(stepper_state(s), return_address, walk->entry, fp, true);
	/* Without that address the entry's own frame, which the JVM hides too, has no name. */
	return return_address ? STEP_DONE
			      : unwind_frame_pointer(stepper_state(s), (struct unwind_memory *)s);
}

SHARED_INLINE enum unwind_result hotspot_give_up_frozen(struct scratch *s)
{
	stepper_add(s, 0, 0);
	return hotspot_return_to_carrier(s);
}

/* Arrives at the newest frame of `chunk` or its parents, or else returns to the carrier. */
__noinline int hotspot_enter_chunk(struct scratch *s, __u64 chunk)
{
	if (!s)
		return STEP_NO_RULE;
	const struct hotspot_chunk_layout *l = &hotspot_process(s)->chunks;
	struct hotspot_walk *walk = hotspot_walk(s);
	__u64 continuation = runtime_read(walk->entry + HOTSPOT_ENTRY_CONTINUATION);
	for (int i = 0; chunk && i < HOTSPOT_MAX_EMPTY_CHUNKS; i++) {
		if (hotspot_read_reference(l, chunk + l->continuation) != continuation)
			break;
		__u32 sp = runtime_read(chunk + l->sp), end = runtime_read(chunk + l->bottom);
		if (l->size)
			end = (__u32)runtime_read(chunk + l->size) - end;
		if (sp < end) {
			__u64 top = chunk + l->stack + 8ULL * sp, pc = runtime_read(top - 8);
			bool is_copy = !walk->chunk &&
				       !hotspot_is_interpreter(hotspot_process(s), pc) &&
				       (pc == walk->first_pcs[0] || pc == walk->first_pcs[1]);
			walk->chunk = chunk;
			walk->end = chunk + l->stack + 8ULL * end;
			if (!is_copy && hotspot_arrive_frozen(s, top - 16, top))
				return STEP_DONE;
			break;
		}
		chunk = hotspot_read_reference(l, chunk + l->parent);
	}
	/* There would be no barrier if nothing were frozen. */
	return chunk || !walk->chunk ? hotspot_give_up_frozen(s) : hotspot_return_to_carrier(s);
}

/* The entry of a virtual thread has no parent and is flagged as virtual, and a return address into
 * the carrier's Java code follows it. */
__noinline int hotspot_is_entry(struct scratch *s, __u64 entry)
{
	__u64 parent, flags, return_address;
	return s && stepper_read_stack(s, entry + HOTSPOT_ENTRY_PARENT, &parent) && !parent &&
	       stepper_read_stack(s, entry + HOTSPOT_ENTRY_FLAGS, &flags) && (__u32)flags == 1 &&
	       stepper_read_stack(s, entry + HOTSPOT_ENTRY_BYTES + 8, &return_address) &&
	       hotspot_find_heap(hotspot_process(s), return_address);
}

/* Returns the address of the ContinuationEntry that lies just above `address`, or 0. Only arguments
 * and padding come first. */
__noinline __u64 hotspot_find_entry(struct scratch *s, __u64 address)
{
	if (!s)
		return 0;
	__u64 entry = address & ~15ULL;
	for (int i = 0; i < HOTSPOT_ENTRY_TRIES; i++, entry += 16)
		if (hotspot_is_entry(s, entry))
			return entry;
	return 0;
}

/* Steps from the barrier, or from the stub that it starts, which has made room for the frames. */
SHARED_INLINE enum unwind_result hotspot_pass_barrier(struct scratch *s)
{
	const struct hotspot_chunk_layout *l = &hotspot_process(s)->chunks;
	const struct unwind_state *state = stepper_state(s);
	struct hotspot_walk *walk = hotspot_walk(s);
	__u64 sp = state->registers[UNWIND_SP], room;
	walk->entry = 0;
	if (walk->n_steps == 1 && unwind_register(state, HOTSPOT_THAW_SIZE_REGISTER, &room) &&
	    room < HOTSPOT_MAX_THAW_BYTES)
		walk->entry = hotspot_find_entry(s, sp + room);
	if (!walk->entry)
		walk->entry = hotspot_find_entry(s, sp);
	if (!walk->entry) {
		stepper_add(s, 0, 0);
		return STEP_NO_RULE;
	}
	if (!l->stack || !l->entry_return || walk->may_be_freezing || stepper_is_late(s))
		return hotspot_give_up_frozen(s);
	__u64 continuation = runtime_read(walk->entry + HOTSPOT_ENTRY_CONTINUATION);
	return hotspot_enter_chunk(s, hotspot_read_reference(l, continuation + l->tail));
}

/* Leaves a frozen frame. */
__noinline int hotspot_leave_frozen(struct scratch *s, const struct hotspot_rule *rule)
{
	if (!s || !rule)
		return STEP_NO_RULE;
	const struct hotspot_chunk_layout *l = &hotspot_process(s)->chunks;
	const struct hotspot_walk *walk = hotspot_walk(s);
	const struct unwind_state *state = stepper_state(s);
	__u64 sp = state->registers[UNWIND_SP] + rule->caller_sp, link = sp - 16;
	bool is_last = sp + 16 >= walk->end;
	if (rule->way == HOTSPOT_INTERPRETED) {
		link = state->registers[UNWIND_FP];
		sp = link + 8 * runtime_read(link - HOTSPOT_SENDER_SP_SLOT);
		is_last = link + 8 * runtime_read(link - HOTSPOT_LOCALS_SLOT) + 8 >= walk->end;
	} else if (rule->kind != HOTSPOT_IN_METHOD || rule->way != HOTSPOT_BY_PLACES) {
		return hotspot_give_up_frozen(s);
	}
	if (is_last)
		return hotspot_enter_chunk(s, hotspot_read_reference(l, walk->chunk + l->parent));
	return sp > link && hotspot_arrive_frozen(s, link, sp) ? STEP_DONE
							       : hotspot_give_up_frozen(s);
}
