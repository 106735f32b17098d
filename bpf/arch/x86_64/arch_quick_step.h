/* A fast unwind step for the simple rules that nearly all frames have.
 *
 * The general step, unwind_step(), takes several function calls per frame. With the kernel's
 * mitigations against speculative execution, each return costs as much as the rest of a step. A
 * "quick rule" avoids the calls: it fits in one word, and is applied inline to a page of the stack
 * that has already been read (struct quick_window).
 *
 * A rule qualifies if its CFA is rsp or rbp plus a constant, the return address is just below the
 * CFA, and rbp and rbx are either unchanged or saved within 255 words below the CFA. quick_step()
 * either gives the same state as unwind_step() or declines and changes nothing. */
#pragma once

#include "arch_step.h"

/* A quick rule has the CFA's offset in its upper half, and these flags in its lowest byte. The
 * value 0 means that there is no quick rule. */
#define QUICK_BY_SP 1
#define QUICK_BY_FP 2
#define QUICK_ROOT 4
/* The positions of three bytes that each count words below the CFA: where rbp is saved, where rbx
 * is saved, and the lowest word that the step reads. For a register, 0 means unchanged. */
#define QUICK_FP_SHIFT 8
#define QUICK_BX_SHIFT 16
#define QUICK_LOWEST_SHIFT 24

/* Returns how many words below the CFA a register is saved, or 0 if it is unchanged. Returns 256 or
 * more if a quick rule cannot express the place. */
UNWIND_INLINE __u64 quick_place(__u32 place, __s64 offset)
{
	if (place == PLACE_SAME)
		return 0;
	return place == PLACE_AT_CFA && offset < 0 && !(offset & 7) ? (__u64)-offset / 8 : 256;
}

/* Packs a rule into a quick rule. Returns 0 if the rule does not qualify. */
UNWIND_INLINE __u64 quick_rule(const struct unwind_rule *rule)
{
	if (rule->kind == UNWIND_ROOT)
		return QUICK_ROOT;
	__u64 fp = quick_place(rule->fp_place, rule->fp_offset);
	__u64 bx = quick_place(rule->base_place, rule->base_offset);
	__u64 lowest = fp > bx ? fp : bx;
	__u64 base = rule->cfa_register == UNWIND_SP   ? QUICK_BY_SP
		     : rule->cfa_register == UNWIND_FP ? QUICK_BY_FP
						       : 0;
	if (rule->kind != UNWIND_CFA || !base || rule->cfa_offset < 0 || lowest > 255 ||
	    quick_place(rule->ra_place, rule->ra_offset) != 1)
		return 0;
	return (__u64)rule->cfa_offset << 32 | (lowest ? lowest : 1) << QUICK_LOWEST_SHIFT |
	       bx << QUICK_BX_SHIFT | fp << QUICK_FP_SHIFT | base;
}

UNWIND_INLINE __u64 quick_cfa(const struct unwind_state *s, __u64 rule)
{
	return bounded_at(s->registers, UNWIND_SP - (rule / QUICK_BY_FP & 1)) + (rule >> 32);
}

UNWIND_INLINE __u64 quick_word(const struct quick_window *w, __u64 cfa, __u8 n_below)
{
	return bounded_at(w->words, cfa / 8 - n_below);
}

/* Steps to the caller, or returns false if the general step is needed. `rule` must not be
 * QUICK_ROOT. Branches are kept few, since the verifier follows each one in every iteration. */
UNWIND_INLINE bool quick_step(struct unwind_state *s, const struct quick_window *w, __u64 rule)
{
	__u64 cfa = quick_cfa(s, rule), ra = quick_word(w, cfa, 1);
	__u64 lowest = cfa - (__u64)(__u8)(rule >> QUICK_LOWEST_SHIFT) * 8;
	__u64 lacks_fp = rule / QUICK_BY_FP & ~s->known >> UNWIND_FP & 1;
	if ((lacks_fp | cfa % 8) || lowest < w->start || lowest > cfa || cfa > w->end || !ra)
		return false;

	__u8 fp = rule >> QUICK_FP_SHIFT, bx = rule >> QUICK_BX_SHIFT;
	s->known &= ~UNWIND_INTERRUPTED;
	if (cfa != s->registers[UNWIND_SP] + 8)
		s->known &= ~(__u64)UNWIND_R12_TO_R15;
	if (fp) {
		s->registers[UNWIND_FP] = quick_word(w, cfa, fp);
		s->known |= 1 << UNWIND_FP;
	}
	if (bx) {
		s->registers[UNWIND_BX] = quick_word(w, cfa, bx);
		s->known |= 1 << UNWIND_BX;
	}
	s->pc = ra - 1;
	s->registers[UNWIND_SP] = cfa;
	return true;
}
