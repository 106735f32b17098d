#include "track/user_stack.h"

#include "track/process_maps.h"

G_STATIC_ASSERT(STEPPED_MAX_WORDS < G_N_ELEMENTS(((struct user_stack *)0)->frames));

struct resolution {
	struct code_knowledge *knowledge;
	struct process *process;
	struct space *space;
	const struct raw_stack *raw;
	struct user_stack *stack;
	const struct runtime_process *stepper; /* The runtime that walks in steps, or NULL. */
	struct need need;                      /* The first thing that was lacking. */
	uint32_t n_certain; /* If this is not 0, the frames after so many are guessed. */
};

static void lack(struct resolution *r, struct need need)
{
	if (r->need.what == NEED_NOTHING)
		r->need = need;
}

static void lack_inspection(struct resolution *r, struct process *process, struct space *space)
{
	lack(r, (struct need){.what = NEED_INSPECTION, .process = process, .space = space});
}

/* Whether BPF knew all the code in the stack. It notices by itself when a library is replaced. */
static bool was_walked_by_bpf(const struct raw_stack *raw)
{
	return raw->mappings_ns && !walk_is_unfinished(raw->end);
}

/* Finds the best space for a sample whose own is incomplete. It asks for /proc to be read or, if
 * that has been tried, uses the mappings of the ancestor that the process was forked from. The
 * former space is good enough for a stack in which BPF knew all the code. */
static void complete_space(struct resolution *r)
{
	struct process *p = r->process, *origin = p->origin;
	uint64_t time_ns = r->raw->time_ns;
	bool is_vouched_for = p->former && was_walked_by_bpf(r->raw);
	if (!process_space_at(p, time_ns) &&
	    (!is_vouched_for || time_ns >= p->next_confirming_ns)) {
		if (process_may_read_maps(p, time_ns))
			lack_inspection(r, p, p->space);
		else if (origin && origin->space->complete)
			space_underlay(&p->space, origin->space);
		else if (origin && process_may_read_maps(origin, time_ns))
			lack_inspection(r, origin, origin->space);
	}
	r->space = process_space_at(p, time_ns);
	if (!r->space)
		r->space = is_vouched_for ? p->former : p->space;
}

static void want_file(struct resolution *r, const struct mapping *m)
{
	m->file->has_run = true;
	if (m->file->state == FILE_UNOPENED && m->file->missed_by != r->process->serial)
		lack_inspection(r, r->process, r->space);
}

/* Appends a frame, and returns its mapping. For an address in no code, returns NULL. */
static const struct mapping *add_frame(struct resolution *r, uint64_t address)
{
	struct user_stack *stack = r->stack;
	const struct mapping *m =
		stack->n_frames ? stack->frames[stack->n_frames - 1].mapping : NULL;
	if (!m || address < m->start || address >= m->end)
		m = space_find(r->space, address);
	/* The leaf is kept even in unknown code, since it did run. Any other unknown address means
	 * that unwinding has gone wrong. */
	if (!m && stack->n_frames > 0)
		return NULL;

	struct process *p = r->process;
	struct user_frame *frame = &stack->frames[stack->n_frames++];
	*frame = (struct user_frame){.mapping = m, .address = address};
	if (!m)
		return NULL;
	if (mapping_is_jit(m)) {
		/* BPF must know all the code that may have called this (bpf/stack/generated.h). */
		stack->bpf_is_behind |= p->published != process_last_space(p);
		for (const struct runtime *const *runtime = runtimes; *runtime && !frame->function;
		     runtime++)
			if ((*runtime)->name_frame &&
			    !(*runtime)->name_frame(p, frame, r->raw->time_ns))
				lack_inspection(r, p, r->space);
	} else if (m->file->object) {
		m->file->object->used_ns = r->raw->time_ns;
	} else {
		want_file(r, m);
	}
	return m;
}

/* Returns whether the mapping can be unwound: its table is loaded, or it is JIT code, which needs
 * none. A table that is missing is noted as a need. `m` may be NULL. */
static bool can_walk(struct resolution *r, const struct mapping *m)
{
	if (!m)
		return false;
	struct object *o = mapping_object(m);
	if (!o)
		return mapping_is_jit(m);
	if (o->table_state != TABLE_LOADED &&
	    (o->table_state != TABLE_FAILED || o->table_retry_ns <= r->raw->time_ns))
		lack(r, (struct need){.what = NEED_TABLE, .mapping = m});
	return o->table_state == TABLE_LOADED;
}

/* Returns whether BPF's mappings showed different code at this address than was really there. Its
 * unwind step from this frame is then invalid. */
static bool was_mistaken(const struct resolution *r, const struct mapping *m, uint64_t address)
{
	const struct process *p = r->process;
	if (r->raw->end == WALK_BY_KERNEL || m->since_ns <= r->raw->mappings_ns)
		return false;
	if (!p->published || p->published_ns != r->raw->mappings_ns)
		return !mapping_is_jit(m);
	const struct mapping *told = space_find(p->published, address);
	return !told || mapping_object(told) != mapping_object(m) ||
	       (mapping_object(m) && told->start - told->offset != m->start - m->offset);
}

/* Finds the rule for a frame that no table describes. If that has to wait for its code, the walk
 * goes on by a guess, so that one inspection reads the code of all frames. */
static struct unwind_rule find_generated_rule(struct resolution *r, struct copied_stack stack,
					      const struct unwind_state *state, bool is_loose)
{
	struct generated_frame f = {r->knowledge, r->process, r->space, r->raw->time_ns,
				    stack,        *state,     is_loose};
	struct unwind_rule rule = generated_frame_rule(&f);
	if (f.lacks_code)
		lack_inspection(r, r->process, r->space);
	if (f.lacks_table) {
		want_file(r, f.lacks_table);
		can_walk(r, f.lacks_table);
	}
	if ((f.lacks_code || (f.is_unreadable && rule.kind == UNWIND_UNSUPPORTED)) && !r->n_certain)
		r->n_certain = r->stack->n_frames;
	return rule;
}

/* Keeps the code that came with the sample, for later ones that come without it. */
static void keep_code(struct resolution *r, const struct copied_stack *stack)
{
	const struct copy_range *code = &stack->copy->ranges[2];
	for (uint64_t i = 0; i < MIN(code->n_pages, COPY_MAX_PAGES); i++) {
		uint64_t address = code->address + i * COPY_PAGE_SIZE;
		const uint8_t *bytes = copied_stack_page(stack, address);
		if (bytes)
			code_pages_put(r->knowledge->pages, r->process->serial, address,
				       r->raw->time_ns, bytes);
	}
}

/* Returns whether the address is in code that the step of the process's runtime unwinds. */
static bool is_runtime_code(const struct resolution *r, const struct mapping *m, uint64_t address)
{
	return r->stepper && runtime_steps_in(r->stepper, m) &&
	       (mapping_is_jit(m) ||
		runtime_file_steps_at(r->stepper->file, address - m->start + m->offset));
}

/* If the first two of the words are a frame from a runtime's step, adds it and returns true. */
static bool add_stepped_frame(struct resolution *r, const uint64_t *words, uint32_t n_words)
{
	if (n_words < 2 || !(words[1] & RUNTIME_ID_BIT))
		return false;
	r->stack->frames[r->stack->n_frames++] = (struct user_frame){
		.address = words[1], .line = (uint32_t)words[0], .is_raw = true};
	return true;
}

/* Adds the frames of a run of steps, and moves the state to the frame that follows them. If the
 * stack ends within the run, this returns false and sets *ret_end to the reason. */
static bool replay_steps(struct resolution *r, const struct logged_step *step,
			 struct unwind_state *state, enum stack_end *ret_end)
{
	const struct step_log *log = r->raw->steps;
	/* The steps replace the last frame, unless the first of them could make nothing of it. */
	if (step->result == STEP_DONE || step->n_words)
		r->stack->n_frames--;
	else
		r->stack->frames[r->stack->n_frames - 1].is_unstepped = true;
	*ret_end = STACK_CUT_DEPTH;
	for (; step->result != STEP_DECLINED; step = &log->steps[step->next]) {
		for (uint32_t i = 0; i < step->n_words; i++) {
			const uint64_t *word = (const uint64_t *)&log->words[step->first_word + i];
			if (r->stack->n_frames >= UNWIND_MAX_FRAMES - 1)
				return false;
			if (add_stepped_frame(r, word, step->n_words - i)) {
				i++;
			} else if (!add_frame(r, *word)) {
				*ret_end = STACK_CUT_UNMAPPED;
				return false;
			}
		}
		if (step->is_full)
			return false;
		if (step->result != STEP_DONE) {
			*ret_end = copied_stack_end(step->result);
			return false;
		}
	}
	*state = step_state_expand(&step->from);
	return r->stack->n_frames < UNWIND_MAX_FRAMES;
}

/* Continues unwinding in the copy of the stack, from the last frame that BPF sent, which is in
 * `m`. */
static enum stack_end finish_walk(struct resolution *r, const struct mapping *m)
{
	const struct raw_stack *raw = r->raw;
	if (!raw->copy)
		return can_walk(r, m) ? STACK_CUT_UNREADABLE : STACK_CUT_NO_TABLE;

	const struct copied_stack stack = {raw->copy, raw->copy_size};
	struct unwind_state state = raw->copy->state;
	bool is_loose = raw->end == WALK_UNKNOWN_FRAME && raw->copy->is_loose;
	code_pages_begin_stack(r->knowledge->pages);
	keep_code(r, &stack);
	bool was_declined = raw->is_stepped && raw->end == WALK_UNKNOWN_FRAME;
	for (; m; m = add_frame(r, state.pc)) {
		enum stack_end end;
		if (!was_declined && is_runtime_code(r, m, state.pc)) {
			const struct logged_step *step =
				raw->steps ? step_log_find(raw->steps, &state) : NULL;
			r->stack->frames[r->stack->n_frames - 1].is_unstepped =
				!step || (step->result == STEP_DECLINED && !mapping_is_jit(m));
			if (!step && raw->may_wait_for_steps) {
				lack(r, (struct need){.what = NEED_STEPS, .state = state});
				return STACK_CUT_UNREADABLE;
			}
			if (step && step->result != STEP_DECLINED) {
				if (!replay_steps(r, step, &state, &end))
					return end;
				was_declined = true;
				is_loose = false;
				continue;
			}
		}
		was_declined = false;
		if (!can_walk(r, m))
			return STACK_CUT_NO_TABLE;
		const struct unwind_rule *listed = mapping_rule(m, state.pc);
		struct unwind_rule rule =
			listed ? *listed : find_generated_rule(r, stack, &state, is_loose);
		is_loose = rule.kind == UNWIND_NONE;
		if (!copied_stack_step(&stack, &rule, &state, &end))
			return end;
		if (r->stack->n_frames >= UNWIND_MAX_FRAMES)
			return STACK_CUT_DEPTH;
	}
	return STACK_CUT_UNMAPPED;
}

/* Converts BPF's reason for stopping into a stack_end, and finishes unwinding if necessary. `m` is
 * the mapping of the last frame that BPF sent, or NULL if that is a runtime's frame. */
static enum stack_end judge_end(struct resolution *r, const struct mapping *m, uint64_t address)
{
	switch (r->raw->end) {
	case WALK_ROOT:
		return STACK_WHOLE;
	case WALK_NO_USER:
		return STACK_KERNEL_ONLY;
	case WALK_BY_KERNEL:
		if (can_walk(r, m) && mapping_is_root(m, address))
			return STACK_WHOLE;
		return r->raw->n_frames == KERNEL_MAX_FRAMES ? STACK_CUT_DEPTH : STACK_CUT_FP;
	case WALK_DEPTH:
		return STACK_CUT_DEPTH;
	case WALK_NO_RULE:
		return STACK_CUT_NO_RULE;
	case WALK_UNREADABLE:
		return STACK_CUT_UNREADABLE;
	case WALK_NO_TABLE:
		r->stack->bpf_is_behind = can_walk(r, m);
		return STACK_CUT_NO_TABLE;
	case WALK_UNKNOWN_CODE:
		r->stack->bpf_is_behind = true;
		return finish_walk(r, m);
	case WALK_UNKNOWN_FRAME:
		return finish_walk(r, m);
	}
	return STACK_CUT_NO_RULE;
}

static enum stack_end resolve(struct resolution *r)
{
	const struct raw_stack *raw = r->raw;
	const enum stack_end astray =
		raw->end == WALK_BY_KERNEL ? STACK_CUT_FP : STACK_CUT_UNMAPPED;
	if (raw->n_frames == 0)
		return raw->end == WALK_NO_USER ? STACK_KERNEL_ONLY : astray;
	if (!r->space->complete)
		complete_space(r);

	const struct mapping *m = NULL;
	for (uint32_t i = 0; i < raw->n_frames; i++) {
		if (raw->is_stepped && add_stepped_frame(r, raw->frames + i, raw->n_frames - i)) {
			m = NULL;
			i++;
			continue;
		}
		const struct mapping *callee = m;
		m = add_frame(r, raw->frames[i]);
		/* The kernel follows whatever the outermost frame's frame pointer holds, so a bad
		 * address may just mean that the previous frame was the root. */
		if (!m && callee && raw->end == WALK_BY_KERNEL)
			return judge_end(r, callee, raw->frames[i - 1]);
		if (!m)
			return astray;
		/* A step may also have declined its own code because BPF did not know the mapping.
		 */
		bool is_last_of_unknown = i + 1 == raw->n_frames && raw->end == WALK_UNKNOWN_CODE;
		r->stack->frames[r->stack->n_frames - 1].is_unstepped =
			(!raw->is_stepped || is_last_of_unknown) &&
			is_runtime_code(r, m, raw->frames[i]);
		bool stepped = raw->mappings_ns &&
			       (i + 1 < raw->n_frames || !walk_is_unfinished(raw->end));
		if (stepped && was_mistaken(r, m, raw->frames[i])) {
			r->stack->bpf_is_behind = true;
			return STACK_CUT_UNMAPPED;
		}
	}
	return judge_end(r, m, raw->frames[raw->n_frames - 1]);
}

struct need user_stack_resolve(struct code_knowledge *knowledge, struct process *process,
			       struct space *space, const struct raw_stack *raw,
			       struct user_stack *ret)
{
	struct resolution r = {knowledge, process, space, raw, ret};
	const struct runtime_process *stepper = process_find_walker(process, WALKER_STEPS);
	r.stepper = stepper && !runtime_note(stepper) ? stepper : NULL;
	ret->n_frames = 0;
	ret->bpf_is_behind = false;
	ret->end = resolve(&r);
	if (r.n_certain) {
		ret->n_frames = r.n_certain;
		ret->end = STACK_CUT_UNREADABLE;
	}
	return r.need;
}

void user_stack_want_code(struct code_knowledge *knowledge, const struct process *process,
			  const struct space *space, const struct raw_stack *raw)
{
	if (raw->end != WALK_UNKNOWN_CODE || !raw->copy || !space_has_generated_code(space))
		return;
	code_pages_begin_stack(knowledge->pages);
	generated_frame_want_all(&(struct generated_frame){knowledge,
							   process,
							   space,
							   raw->time_ns,
							   {raw->copy, raw->copy_size},
							   raw->copy->state});
}
