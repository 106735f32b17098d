/* Steps from a frame of HotSpot's generated code to its caller (bpf/runtime/stepper.h).
 *
 * All that follows from a pc alone is a "site": its code, its place in that, and the rule that
 * leads to the caller. Working that out takes a dozen reads, so sites are cached. The code cache
 * reuses its blocks, so a cached site is believed only if its block still has the same tenant,
 * which takes one read. The interpreter never changes.
 *
 * Java code is called only by generated code, and returns only to where a call was made. A step
 * that finds anything else ends the walk. */
#pragma once

#include "bpf/runtime/hotspot/hotspot_blob.h"
#include "bpf/runtime/hotspot/hotspot_code.h"
#include "bpf/runtime/hotspot/hotspot_frozen.h"

#include ARCH_HEADER(hotspot)

#define HOTSPOT_CACHED_SITES 16384

struct hotspot_site {
	__u64 check; /* A hash of the key and of all the rest. */
	__u64 block, tenant;
	__u64 code;
	union {
		struct hotspot_rule rule;
		__u64 rule_words[2];
	};
	__u32 place;
	/* If not 0, the pc is the handler that a deoptimised frame returns to, and the true one is
	 * in the frame, this many bytes above the stack pointer, less one. */
	__u32 original_pc_at;
};

struct hotspot_stepping {
	struct hotspot_site site;
	__u64 interpreted; /* The Method of the last frame if that was the interpreter's, or 0. */
	struct hotspot_search search;
	struct hotspot_reading reading;
};

STEPPER_CACHE(struct hotspot_site, hotspot_cached_site, HOTSPOT_CACHED_SITES)
STEPPER_WORKSPACE(struct hotspot_stepping, hotspot_stepping, 1)

SHARED_INLINE bool hotspot_is_leaf(const struct unwind_state *state)
{
	return state->known & UNWIND_INTERRUPTED;
}

SHARED_INLINE __u64 hotspot_site_check(const struct hotspot_site *site, __u64 key)
{
	__u64 check = hash_word(key ^ site->block, site->tenant) ^ site->code;
	check = hash_word(check, site->rule_words[0]) ^ site->rule_words[1];
	return hash_word(check, (__u64)site->original_pc_at << 32 | site->place);
}

/* Works out w->site. In a caller, `pc` is the return address. */
__noinline int hotspot_examine_site(struct scratch *s, struct hotspot_stepping *w, __u64 pc)
{
	if (!s || !w)
		return false;
	const struct hotspot_process *p = hotspot_process(s);
	bool is_leaf = hotspot_is_leaf(stepper_state(s));
	struct hotspot_blob *blob = &w->reading.blob;
	struct hotspot_site *site = &w->site;
	*site = (struct hotspot_site){};
	if (hotspot_is_interpreter(p, pc))
		*blob = (struct hotspot_blob){.block = p->interpreter_start,
					      .end = p->interpreter_end,
					      .kind = HOTSPOT_IN_INTERPRETER};
	else if (!hotspot_find_blob(s, &w->search, blob, pc))
		return false;

	bool is_method = blob->kind == HOTSPOT_IN_METHOD;
	if (is_method && !is_leaf) {
		if (pc == hotspot_find_part(p, blob->address, HOTSPOT_DEOPT_HANDLER) ||
		    pc == hotspot_find_part(p, blob->address, HOTSPOT_DEOPT_MH_HANDLER))
			site->original_pc_at = hotspot_blob_field(p, &w->search.header,
								  HOTSPOT_NMETHOD_ORIGINAL_PC) +
					       1;
		else if (!hotspot_may_return_to(pc))
			return false;
	}
	hotspot_find_rule(&w->reading, pc, is_leaf);
	site->rule = w->reading.rule;
	if (blob->kind == HOTSPOT_IN_INTERPRETER)
		return true;
	site->block = blob->block;
	site->tenant = hotspot_read_tenant(p, &w->search.header, blob->block, is_method);
	return true;
}

/* Leaves the site of `pc` in w->site, or returns false if the pc cannot be that of a frame. */
SHARED_INLINE bool hotspot_find_site(struct scratch *s, struct hotspot_stepping *w, __u64 pc)
{
	const struct hotspot_process *p = hotspot_process(s);
	bool is_leaf = hotspot_is_leaf(stepper_state(s));
	__u64 key = hash_word(stepper_salt(s), pc << 1 | is_leaf);
	struct hotspot_site *cached = hotspot_cached_site(key), *site = &w->site;
	if (!cached)
		return false;
	*site = *cached;
	if (site->check == hotspot_site_check(site, key) &&
	    (!site->block ||
	     site->tenant == hotspot_read_tenant(p, &w->search.header, site->block,
						 site->rule.kind == HOTSPOT_IN_METHOD)))
		return true;

	if (!hotspot_examine_site(s, w, pc))
		return false;
	const struct hotspot_blob *blob = &w->reading.blob;
	bool needs_name = site->block && !site->original_pc_at &&
			  site->rule.way != HOTSPOT_PASSING && site->rule.way != HOTSPOT_FROZEN;
	if (needs_name && blob->kind == HOTSPOT_IN_METHOD) {
		struct hotspot_place place =
			hotspot_identify_compiled(s, blob->address, pc, is_leaf);
		site->code = place.code;
		site->place = place.place;
	} else if (needs_name) {
		site->code = hotspot_identify_stub(s, hotspot_name_stub(s, &w->search, blob, pc));
	}
	/* A description that could not be read or sent is tried again. */
	site->check = hotspot_site_check(site, key);
	if (site->code || !needs_name)
		*cached = *site;
	return true;
}

/* Likewise, but moves `pc` from the handler that a deoptimised frame returns to, to its own code.
 */
SHARED_INLINE bool hotspot_find_true_site(struct scratch *s, struct hotspot_stepping *w, __u64 *pc)
{
	if (!hotspot_find_site(s, w, *pc))
		return false;
	if (!w->site.original_pc_at)
		return true;
	__u64 address = stepper_state(s)->registers[UNWIND_SP] + w->site.original_pc_at - 1;
	return stepper_read_stack(s, address, pc) && hotspot_find_site(s, w, *pc) &&
	       !w->site.original_pc_at;
}

SHARED_INLINE bool hotspot_register(const struct unwind_state *state, __u32 number, __u64 *ret)
{
	return unwind_register(state, number, ret) && hotspot_is_leaf(state);
}

/* Finds the caller's stack pointer in its register. An intrinsic's entry keeps it there while it
 * makes a call, and few callees use that register. One that does will not have made it point just
 * above the entry's return address. */
SHARED_INLINE bool hotspot_sender_sp(const struct unwind_state *state,
				     const struct hotspot_rule *rule, __u64 *ret)
{
	if (hotspot_is_leaf(state))
		return hotspot_register(state, rule->sp_register, ret);
	*ret = state->registers[HOTSPOT_SENDER_SP_REGISTER];
	return rule->way == HOTSPOT_ENTERING &&
	       *ret - (state->registers[UNWIND_SP] + rule->caller_sp) <=
		       HOTSPOT_MAX_INTRINSIC_BYTES;
}

/* Only a stub is called by native code. A caller in the code cache is checked as a site. */
SHARED_INLINE bool hotspot_may_be_caller(const struct hotspot_process *p,
					 const struct hotspot_rule *rule, __u64 return_address)
{
	return hotspot_find_heap(p, return_address) ||
	       (rule->kind == HOTSPOT_IN_STUB && hotspot_follows_call(return_address));
}

__noinline int hotspot_leave_by_places(struct scratch *s, const struct hotspot_rule *rule)
{
	if (!s || !rule)
		return STEP_NO_RULE;
	const struct hotspot_process *p = hotspot_process(s);
	struct unwind_state *state = stepper_state(s);
	__u64 sp = state->registers[UNWIND_SP], caller_sp = sp + rule->caller_sp, return_address,
	      fp;
	bool knows_fp = unwind_register(state, UNWIND_FP, &fp) || rule->fp_at >= 0;
	if (rule->fp_at >= 0 && !stepper_read_stack(s, sp + rule->fp_at, &fp))
		return STEP_UNREADABLE;
	if (rule->return_register != HOTSPOT_ON_STACK) {
		if (!hotspot_register(state, rule->return_register, &return_address))
			return STEP_NO_RULE;
	} else if (!stepper_read_stack(s, sp + rule->return_at, &return_address)) {
		return STEP_UNREADABLE;
	}
	/* An interpreted caller is left by its frame pointer, whatever its stack pointer is. */
	if (rule->sp_register != HOTSPOT_ON_STACK && !hotspot_is_interpreter(p, return_address) &&
	    !hotspot_sender_sp(state, rule, &caller_sp))
		return STEP_NO_RULE;
	if (!hotspot_may_be_caller(p, rule, return_address))
		return STEP_NO_RULE;
	/* The deoptimizer returns to the interpreter once it has laid out frames, which hold
	 * whatever was on the stack before. */
	if (rule->kind == HOTSPOT_IN_DEOPTIMIZER && hotspot_is_interpreter(p, return_address))
		return STEP_NO_RULE;
	return hotspot_arrive(state, return_address, caller_sp, fp, knows_fp);
}

/* Leaves a frame that the frame pointer points to. */
__noinline int hotspot_leave_by_pointer(struct scratch *s, const struct hotspot_site *site)
{
	if (!s || !site)
		return STEP_NO_RULE;
	const struct hotspot_rule *rule = &site->rule;
	const struct hotspot_process *p = hotspot_process(s);
	struct unwind_state *state = stepper_state(s);
	__u64 fp, caller_fp, return_address;
	if (!hotspot_frame_pointer(state, &fp))
		return STEP_NO_RULE;
	__u64 caller_sp = fp + 16 + rule->return_at;
	if (!stepper_read_stack(s, fp, &caller_fp) ||
	    !stepper_read_stack(s, caller_sp - 8, &return_address))
		return STEP_UNREADABLE;
	/* The interpreter extends its caller's frame, and so keeps the stack pointer to return to.
	 */
	if (rule->way == HOTSPOT_INTERPRETED) {
		if (hotspot_is_leaf(state) && state->registers[UNWIND_SP] == fp)
			caller_sp = state->registers[HOTSPOT_SENDER_SP_REGISTER];
		else if (!stepper_read_stack(s, fp - HOTSPOT_SENDER_SP_SLOT, &caller_sp))
			return STEP_UNREADABLE;
	}
	if (caller_sp <= fp || !hotspot_may_be_caller(p, rule, return_address))
		return STEP_NO_RULE;
	if (rule->way == HOTSPOT_BY_LIKELY_POINTER &&
	    hotspot_call_target(return_address) - site->block >=
		    hotspot_block_bytes(p, site->tenant))
		return STEP_NO_RULE;
	return hotspot_arrive(state, return_address, caller_sp, caller_fp, true);
}

/* Finds the method and the bytecode of an interpreted frame. A leaf may not have pushed them yet,
 * and stores the bytecode pointer in its frame only when it makes a call. */
SHARED_INLINE bool hotspot_read_interpreted(struct scratch *s, __u64 *ret_method,
					    __u64 *ret_bytecode)
{
	const struct hotspot_process *p = hotspot_process(s);
	const struct unwind_state *state = stepper_state(s);
	__u64 fp, slot = p->version == 8 ? HOTSPOT_BYTECODE_SLOT_IN_8 : HOTSPOT_BYTECODE_SLOT;
	if (!hotspot_frame_pointer(state, &fp))
		return false;
	bool is_leaf = hotspot_is_leaf(state);
	__u64 built = is_leaf ? fp - state->registers[UNWIND_SP] : slot;
	*ret_method = state->registers[HOTSPOT_METHOD_REGISTER];
	*ret_bytecode = 0;
	if ((built >= HOTSPOT_METHOD_SLOT &&
	     !stepper_read_stack(s, fp - HOTSPOT_METHOD_SLOT, ret_method)) ||
	    (built >= slot && !stepper_read_stack(s, fp - slot, ret_bytecode)))
		return false;
	__u64 current = state->registers[HOTSPOT_BYTECODE_REGISTER];
	if (is_leaf && hotspot_method_holds(s, *ret_method, current))
		*ret_bytecode = current;
	return true;
}

/* Gives a displaced frame its own stack pointer back, and makes the rule a plain one. */
__noinline int hotspot_undo_displacement(struct scratch *s, struct hotspot_rule *rule)
{
	if (!s || !rule)
		return 0;
	struct unwind_state *state = stepper_state(s);
	__u64 moved = state->registers[UNWIND_SP], sp = 0;
	bool is_found = rule->sp_register == HOTSPOT_ON_STACK
				? stepper_read_stack(s, moved + rule->return_at, &sp)
				: hotspot_register(state, rule->sp_register, &sp);
	rule->way = HOTSPOT_NO_WAY;
	if (!is_found || sp - moved > HOTSPOT_MAX_DISPLACEMENT)
		return 0;
	state->registers[UNWIND_SP] = sp;
	rule->way = HOTSPOT_BY_PLACES;
	rule->sp_register = HOTSPOT_ON_STACK;
	rule->return_at = rule->caller_sp - 8;
	return 0;
}

/* Returns false if the stack cannot hold this compiled frame. A walk that is one word off has come
 * here by an old return address. */
SHARED_INLINE bool hotspot_frame_fits(struct scratch *s, const struct hotspot_rule *rule)
{
	if (rule->kind != HOTSPOT_IN_METHOD || rule->way != HOTSPOT_BY_PLACES ||
	    hotspot_walk(s)->chunk)
		return true;
	__u64 caller_sp = stepper_state(s)->registers[UNWIND_SP] + rule->caller_sp;
	return caller_sp % HOTSPOT_FRAME_ALIGNMENT == 0;
}

SHARED_INLINE enum unwind_result hotspot_step(struct scratch *s, __u64 pc)
{
	struct unwind_state *state = stepper_state(s);
	__u64 method, bytecode;
	struct hotspot_stepping *w = hotspot_stepping(0);
	if (!w)
		return STEP_NO_RULE;
	const struct hotspot_site *site = &w->site;
	w->interpreted = 0;
	if (!hotspot_find_true_site(s, w, &pc))
		return STEP_NO_RULE;
	if (site->rule.way == HOTSPOT_DISPLACED)
		hotspot_undo_displacement(s, &w->site.rule);

	__u32 way = site->rule.way;
	/* An intrinsic's entry has called its stub. As in compiled code, the method has no frame.
	 */
	if (way == HOTSPOT_ENTERING && !hotspot_is_leaf(state))
		way = HOTSPOT_PASSING;
	hotspot_note_frame(s, &site->rule, pc, hotspot_is_leaf(state));
	if (way == HOTSPOT_FROZEN)
		return hotspot_walk(s)->chunk ? STEP_NO_RULE : hotspot_pass_barrier(s);
	if (!hotspot_frame_fits(s, &site->rule)) {
		stepper_add(s, hotspot_is_leaf(state) ? site->code : 0, site->place);
		return STEP_NO_RULE;
	}
	if (way == HOTSPOT_INTERPRETED) {
		if (!hotspot_read_interpreted(s, &method, &bytecode))
			return STEP_NO_RULE;
	} else {
		bytecode = 0;
		if (!hotspot_register(state, HOTSPOT_METHOD_REGISTER, &method))
			method = 0;
	}
	bool is_interpreted = way == HOTSPOT_INTERPRETED || way == HOTSPOT_ENTERING;
	bool is_added = is_interpreted && hotspot_add_interpreted(s, method, bytecode);
	if (way == HOTSPOT_INTERPRETED && !is_added)
		return STEP_NO_RULE;
	if (is_added)
		w->interpreted = method;
	else if (way != HOTSPOT_PASSING)
		stepper_add(s, site->code, site->place);

	if (hotspot_walk(s)->chunk)
		return hotspot_leave_frozen(s, &site->rule);
	if (way == HOTSPOT_NO_WAY)
		return STEP_NO_RULE;
	return way >= HOTSPOT_BY_POINTER ? hotspot_leave_by_pointer(s, site)
					 : hotspot_leave_by_places(s, &site->rule);
}

SHARED_INLINE enum unwind_result stepper_step(struct scratch *s)
{
	const struct unwind_state *state = stepper_state(s);
	__u64 pc = state->pc + !hotspot_is_leaf(state);
	if (!hotspot_find_heap(hotspot_process(s), pc))
		return STEP_DECLINED;
	enum unwind_result result = hotspot_step(s, pc);
	return result != STEP_DONE && hotspot_walk(s)->chunk ? hotspot_give_up_frozen(s) : result;
}
