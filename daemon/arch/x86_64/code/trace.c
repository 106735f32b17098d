/* Tests a claim by following a function's paths and applying each instruction to the frame.
 *
 * A path confirms the claim if it returns with the stack pointer at the right depth, or runs into
 * known code with a matching frame. It refutes the claim if it does either with a different frame,
 * or reaches bytes that are not an instruction.
 *
 * The difficulty is that nothing says whether a call returns, and a call that does not is followed
 * by unrelated code. Treating all paths alike would let that code refute a correct claim. So a
 * trace is a tree of "legs". The first leg is the code that can be reached without passing a call,
 * and each call begins another leg. A refuted leg is dropped by itself, and only puts the legs that
 * lead to it in doubt. A confirmed leg confirms them.
 *
 * The code after a computed jump is often one of its cases, so a leg begins there too. That one
 * counts only if it is confirmed. */
#include "arch/x86_64/code/trace.h"

/* Failed guesses visit code again, so the work for an object is bounded by its size. */
#define STEPS_PER_BYTE 4
#define STEPS_AT_LEAST 100000
/* This bounds the memory for different frames. Large libraries have some ten thousand. */
#define MAX_FRAMES (1U << 20)

struct path {
	uint64_t address;
	struct frame frame;
};

struct step {
	struct mark *mark;
	uint32_t frame; /* An index into the gaps' frames. */
	uint32_t leg;
	uint8_t length;
	bool is_call;
};

struct leg {
	struct path start;
	uint32_t parent;
	bool confirmed, in_doubt;
	bool is_case; /* It begins after a computed jump, or comes from a leg that does. */
	bool after_call;
	bool calls_aligned; /* It makes a call with the stack aligned as the ABI asks. */
};

enum outcome {
	PATH_GOES_ON,
	PATH_ENDS,
	PATH_CONFIRMS,
	PATH_REFUTES,
};

struct tracer {
	struct gaps *gaps;
	uint64_t steps_left;

	/* The trace in progress. */
	enum claim claim;
	GArray *steps, *legs, *paths;
	uint32_t leg;
	bool had_pointer; /* The function has set up a frame pointer. */
	bool has_switch;
	struct frame switch_frame;
};

struct tracer *tracer_new(struct gaps *gaps)
{
	struct tracer *t = g_new(struct tracer, 1);
	*t = (struct tracer){
		.gaps = gaps,
		.steps_left = STEPS_AT_LEAST + STEPS_PER_BYTE * gaps->n_marks,
		.steps = g_array_new(false, false, sizeof(struct step)),
		.legs = g_array_new(false, false, sizeof(struct leg)),
		.paths = g_array_new(false, false, sizeof(struct path)),
	};
	return t;
}

void tracer_free(struct tracer *t)
{
	if (!t)
		return;
	g_array_unref(t->steps);
	g_array_unref(t->legs);
	g_array_unref(t->paths);
	g_free(t);
}

static struct leg *leg_at(const struct tracer *t, uint32_t index)
{
	return &g_array_index(t->legs, struct leg, index);
}

static struct step *step_at(const struct tracer *t, uint32_t index)
{
	return &g_array_index(t->steps, struct step, index);
}

static const struct frame *step_frame(const struct tracer *t, const struct step *step)
{
	return (const struct frame *)t->gaps->frames.items + step->frame;
}

/* Returns the index of a frame. It is mostly that of the step before, which saves hashing it. */
static uint32_t index_frame(struct tracer *t, const struct frame *f)
{
	const struct step *last = t->steps->len ? step_at(t, t->steps->len - 1) : NULL;
	if (last && memcmp(f, step_frame(t, last), sizeof(*f)) == 0)
		return last->frame;
	t->had_pointer |= frame_has_pointer(f);
	return intern_add(&t->gaps->frames, f);
}

static bool is_guess(const struct tracer *t)
{
	return t->claim == CLAIM_GUESS || t->claim == CLAIM_STRICT;
}

static bool is_aligned(const struct frame *f)
{
	return frame_depth(f) % 16 == 0;
}

static enum outcome expect_frame(struct frame frame, const struct frame *expected)
{
	return frame_join(&frame, expected) ? PATH_CONFIRMS : PATH_REFUTES;
}

/* The path leaves the gaps, for code that may have a rule. */
static enum outcome enter_described(const struct tracer *t, const struct path *p)
{
	const struct segment *segment = segments_find(t->gaps->segments, p->address);
	if (!segment || !segment->executable)
		return PATH_REFUTES;
	const struct unwind_rule *rule = rows_find(t->gaps->rows, p->address);
	if (!rule || rule->kind != UNWIND_CFA || rule->cfa_register != UNWIND_SP ||
	    p->frame.is_root)
		return PATH_ENDS;
	return rule->cfa_offset == frame_depth(&p->frame) ? PATH_CONFIRMS : PATH_REFUTES;
}

/* Compares a path's frame with what is already known about the address that it has reached. */
static enum outcome arrive(struct tracer *t, struct path *p, const struct mark *mark)
{
	if (mark->settled)
		return expect_frame(p->frame, gaps_frame(t->gaps, mark));
	if (mark->traced) {
		struct step *step = step_at(t, mark->index);
		const struct frame *known = step_frame(t, step);
		if (!frame_join(&p->frame, known))
			return PATH_REFUTES;
		if (memcmp(&p->frame, known, sizeof(*known)) == 0)
			return PATH_ENDS;
		/* Less is known here now, so the code after it is traced again. */
		step->frame = index_frame(t, &p->frame);
		return PATH_GOES_ON;
	}
	if (mark->entry && t->steps->len)
		return p->frame.is_root ? PATH_ENDS : expect_frame(p->frame, &FRAME_AT_ENTRY);
	return PATH_GOES_ON;
}

static void add_leg(struct tracer *t, struct path start, bool after_call)
{
	struct leg leg = {.start = start,
			  .parent = t->leg,
			  .after_call = after_call,
			  .is_case = !after_call || leg_at(t, t->leg)->is_case};
	g_array_append_val(t->legs, leg);
}

static enum outcome follow_call(struct tracer *t, const struct path *after,
				const struct instruction *i)
{
	/* A compiler aligns the stack before it calls, so the guess was in the middle of a
	 * function. Assembly does not, for subroutines of its own. What follows those is not
	 * unrelated code, and can confirm the guess. */
	if (is_guess(t) && frame_depth(&after->frame) == DEPTH_AT_ENTRY) {
		const struct mark *callee = gaps_mark(t->gaps, i->target);
		if (!callee || !callee->returns)
			return PATH_REFUTES;
	}
	leg_at(t, t->leg)->calls_aligned |= is_aligned(&after->frame);
	add_leg(t, *after, true);
	return PATH_ENDS;
}

/* An interpreter's one rule is true where it dispatches. */
static bool fits_hint(const struct tracer *t, uint64_t address, const struct frame *f)
{
	struct frame hint;
	return t->gaps->hints && frame_from_rule(rows_find(t->gaps->hints, address), &hint) &&
	       frame_depth(&hint) == frame_depth(f);
}

static enum outcome follow_computed_jump(struct tracer *t, const struct path *after,
					 const struct instruction *i)
{
	const struct frame *f = &after->frame;
	if (frame_depth(f) == DEPTH_AT_ENTRY) /* A tail call, as in a PLT. */
		return i->reads_global || t->claim == CLAIM_LIKELY ? PATH_CONFIRMS : PATH_ENDS;
	if (f->is_root || i->reads_global)
		return PATH_ENDS;
	if (fits_hint(t, after->address - 1, f))
		return PATH_CONFIRMS;
	if (!leg_at(t, t->leg)->is_case) {
		t->has_switch = true;
		t->switch_frame = *f;
	}
	const struct gap *gap = gaps_find(t->gaps, after->address);
	if (gap && t->claim != CLAIM_KNOWN)
		add_leg(t,
			(struct path){
				decoder_skip_padding(t->gaps->decoder, after->address, gap->end),
				*f},
			false);
	return PATH_ENDS;
}

/* Returns whether the path may end in a way that we do not understand, and the claim still hold.
 * V8 slips arguments in under the return address before a tail call, and a frame pointer leaves no
 * doubt about the rest of such a function. */
static bool is_beyond_doubt(const struct tracer *t)
{
	return t->claim == CLAIM_KNOWN && t->had_pointer;
}

static enum outcome execute(struct tracer *t, struct path *p, const struct instruction *i,
			    bool after_push)
{
	/* A switch of stacks, as in longjmp, ends the path without refuting a known claim. */
	bool was_moved = !p->frame.is_root && frame_depth(&p->frame) < 0;
	if (i->operation == OP_RETURN && after_push && frame_depth(&p->frame) > DEPTH_AT_ENTRY)
		return PATH_ENDS; /* The two are a computed jump. */
	if (i->operation == OP_RETURN)
		return was_moved && t->claim == CLAIM_KNOWN
			       ? PATH_ENDS
			       : expect_frame(p->frame, &FRAME_AT_ENTRY);
	if (frame_may_change(i) && !frame_advance(&p->frame, i))
		return is_beyond_doubt(t) || (t->claim == CLAIM_KNOWN &&
					      (was_moved || i->operation == OP_STORE ||
					       instruction_switches_stack(i)))
			       ? PATH_ENDS
			       : PATH_REFUTES;
	p->address += i->length;
	switch (i->operation) {
	case OP_CALL:
		return follow_call(t, p, i);
	case OP_BRANCH:
		if (i->target)
			g_array_append_vals(t->paths, &(struct path){i->target, p->frame}, 1);
		return PATH_GOES_ON;
	case OP_JUMP:
		if (!i->target)
			return follow_computed_jump(t, p, i);
		p->address = i->target;
		return PATH_GOES_ON;
	case OP_TRAP:
		return PATH_ENDS;
	default:
		return PATH_GOES_ON;
	}
}

static enum outcome follow_path(struct tracer *t, struct path p, bool after_call)
{
	enum outcome outcome = PATH_GOES_ON;
	const struct gap *gap = NULL;
	bool after_push = false;
	while (outcome == PATH_GOES_ON) {
		if (!gap || p.address < gap->start || p.address >= gap->end)
			gap = gaps_find(t->gaps, p.address);
		struct mark *mark = gap ? gap_mark(t->gaps, gap, p.address) : NULL;
		/* If other code begins right after a call, that only shows that the call does not
		 * return. */
		if (after_call && (!mark || mark->entry || mark->pointed_at || mark->function))
			return PATH_ENDS;
		if (!mark)
			return enter_described(t, &p);
		/* A jump here is better evidence than falling through from a call, and overrides
		 * it. This matters for cold parts that end in abort() and lie back to back. */
		if (mark->settled && mark->weak && !after_call && !is_guess(t) &&
		    expect_frame(p.frame, gaps_frame(t->gaps, mark)) == PATH_REFUTES)
			mark->settled = false;
		outcome = arrive(t, &p, mark);
		if (outcome == PATH_REFUTES && (after_call || (mark->entry && is_beyond_doubt(t))))
			return PATH_ENDS;
		if (outcome != PATH_GOES_ON)
			return outcome;

		struct instruction i;
		if (t->steps_left == 0 || t->steps->len > MARK_MAX_INDEX ||
		    t->gaps->frames.n_items >= MAX_FRAMES ||
		    !decoder_read(t->gaps->decoder, p.address, gap->end, &i))
			return PATH_REFUTES;
		t->steps_left--;
		if (!mark->traced) {
			struct step step = {mark, index_frame(t, &p.frame), t->leg, i.length,
					    i.operation == OP_CALL};
			mark->traced = true;
			mark->index = t->steps->len;
			g_array_append_val(t->steps, step);
		}
		after_call &= i.operation == OP_NOP;
		outcome = execute(t, &p, &i, after_push);
		after_push = i.operation == OP_PUSH;
	}
	return outcome;
}

/* Clears the `traced` marks of the steps from index `first` on. */
static void unmark_steps(struct tracer *t, size_t first)
{
	for (size_t i = first; i < t->steps->len; i++)
		step_at(t, i)->mark->traced = false;
}

static void follow_leg(struct tracer *t)
{
	size_t n_steps = t->steps->len, n_legs = t->legs->len;
	g_array_set_size(t->paths, 0);
	enum outcome outcome =
		follow_path(t, leg_at(t, t->leg)->start, leg_at(t, t->leg)->after_call);
	bool confirmed = outcome == PATH_CONFIRMS;
	while (outcome != PATH_REFUTES && t->paths->len) {
		struct path p = g_array_index(t->paths, struct path, t->paths->len - 1);
		g_array_set_size(t->paths, t->paths->len - 1);
		outcome = follow_path(t, p, false);
		confirmed |= outcome == PATH_CONFIRMS;
	}
	if (outcome == PATH_REFUTES) {
		unmark_steps(t, n_steps);
		g_array_set_size(t->steps, n_steps);
		g_array_set_size(t->legs, n_legs);
	}
	leg_at(t, t->leg)->in_doubt = outcome == PATH_REFUTES;
	leg_at(t, t->leg)->confirmed = outcome != PATH_REFUTES && confirmed;
}

static bool claim_holds(const struct tracer *t)
{
	const struct leg *first = leg_at(t, 0);
	if (t->steps->len == 0)
		return false;
	if (t->claim == CLAIM_KNOWN || first->confirmed)
		return true;
	/* For code that never returns, the only evidence is that its calls are aligned. A frame
	 * that was borrowed from other code is aligned anyway, so all paths must then be seen to
	 * their end. */
	if (t->claim == CLAIM_STRICT || !first->calls_aligned || first->in_doubt)
		return false;
	return frame_depth(&first->start.frame) == DEPTH_AT_ENTRY ||
	       (is_aligned(&first->start.frame) && !t->has_switch);
}

static bool leg_holds(const struct tracer *t, uint32_t index)
{
	/* A path that had run on into another function would make its calls misaligned. */
	const struct leg *leg = leg_at(t, index);
	if (leg->is_case)
		return leg->confirmed;
	return index == 0 || leg->confirmed || !leg->in_doubt ||
	       (leg->calls_aligned && is_aligned(&leg->start.frame));
}

static bool step_holds(const struct tracer *t, const struct step *step)
{
	/* Only a return shows that a callee leaves a scratch register alone. */
	const struct leg *leg = leg_at(t, step->leg);
	if (!leg->confirmed && (step->is_call || step->leg > 0) &&
	    frame_needs_scratch_register(step_frame(t, step)))
		return false;
	return leg_holds(t, step->leg);
}

static void settle(struct tracer *t, const struct step *step)
{
	struct mark settled = {.settled = true,
			       .index = step->frame,
			       .weak = step->leg > 0 && !leg_at(t, step->leg)->confirmed};
	for (struct mark *mark = step->mark; mark < step->mark + step->length; mark++)
		if (!mark->settled || mark->weak) {
			mark->settled = true;
			mark->weak = settled.weak;
			mark->index = settled.index;
		}
}

bool tracer_try(struct tracer *t, uint64_t address, struct frame frame, enum claim claim)
{
	t->claim = claim;
	t->has_switch = t->had_pointer = false;
	g_array_set_size(t->steps, 0);
	g_array_set_size(t->legs, 0);
	g_array_append_vals(t->legs, &(struct leg){.start = {address, frame}}, 1);
	for (t->leg = 0; t->leg < t->legs->len; t->leg++)
		follow_leg(t);
	for (uint32_t i = t->legs->len - 1; i > 0; i--) {
		const struct leg *leg = leg_at(t, i);
		leg_at(t, leg->parent)->confirmed |= leg->confirmed;
		leg_at(t, leg->parent)->in_doubt |= leg->in_doubt && !leg->is_case;
	}

	unmark_steps(t, 0);
	if (!claim_holds(t))
		return false;
	for (size_t i = 0; i < t->steps->len; i++)
		if (step_holds(t, step_at(t, i)))
			settle(t, step_at(t, i));
	return true;
}

bool tracer_confirmed(const struct tracer *t)
{
	return leg_at(t, 0)->confirmed;
}

const struct frame *tracer_switch_frame(const struct tracer *t)
{
	return t->has_switch ? &t->switch_frame : NULL;
}
