/* Both merges work in place. The input frames are first moved to the end of their array, and the
 * result is written from its start. The result never overwrites a frame that is still to be read,
 * since room() is checked before each frame is added. A stack that needs more room is cut. */
#include "runtime/common/frame_merge.h"

/* How far from the leaf a call of the evaluator may be while it has no frame linked. */
#define MAX_UNLINKED_DEPTH 2

struct merge {
	const struct runtime *runtime;
	struct user_stack *out;
	const struct user_frame *rest, *end; /* The input frames that are still to be read. */
	bool has_unread, is_full;

	const struct runtime_sample *sample;
	/* The position in the sample's runtime frames, and their number. */
	uint32_t next, n_frames;
	int32_t leaf_place;
};

static struct merge merge_start(const struct runtime *runtime, struct user_stack *stack)
{
	struct user_frame *end = stack->frames + G_N_ELEMENTS(stack->frames),
			  *rest = end - stack->n_frames;
	memmove(rest, stack->frames, stack->n_frames * sizeof(*rest));
	stack->n_frames = 0;
	return (struct merge){runtime, stack, rest, end};
}

/* Returns how many frames can be added without reaching the remaining input. One place is kept for
 * the unread frame that marks a cut. */
static uint32_t room(struct merge *m)
{
	ptrdiff_t n_free = m->rest - (m->out->frames + m->out->n_frames) - 1;
	m->is_full |= n_free <= 0;
	return m->is_full ? 0 : n_free;
}

static void put(struct merge *m, struct user_frame frame)
{
	m->out->frames[m->out->n_frames++] = frame;
}

static void put_unread(struct merge *m)
{
	static struct runtime_function unread[MAX_RUNTIMES];
	struct runtime_function *function = &unread[runtime_number(m->runtime)];
	*function = (struct runtime_function){m->runtime->language, "", ""};
	put(m, (struct user_frame){.function = function});
	m->has_unread = true;
}

/* Adds the frames for a place in `code`, or an unread frame if `code` is NULL. */
static void put_code(struct merge *m, const struct runtime_code *code, int32_t place)
{
	uint32_t n_free = room(m);
	if (n_free && code) {
		struct user_frame *added = m->out->frames + m->out->n_frames;
		uint32_t n_added = code->runtime->expand(code, place, added, n_free);
		for (uint32_t i = 0; i < n_added; i++)
			if (added[i].function)
				m->out->n_frames++;
			else
				put_unread(m);
		m->is_full |= n_added == n_free; /* It may have had more inlined frames. */
	} else if (n_free) {
		put_unread(m);
	}
}

static void label_last(struct merge *m, uint32_t label)
{
	struct user_frame *last = m->out->n_frames ? &m->out->frames[m->out->n_frames - 1] : NULL;
	if (last && !last->function && label < m->runtime->n_labels)
		*last = (struct user_frame){.function = &m->runtime->labels[label]};
}

static void cut(struct merge *m, enum stack_end end)
{
	put_unread(m);
	m->out->end = end;
}

bool frame_merge_steps(const struct runtime *runtime, const struct code_catalog *catalog,
		       struct user_stack *stack)
{
	struct merge m = merge_start(runtime, stack);
	while (m.rest < m.end && !m.is_full) {
		struct user_frame frame = *m.rest++;
		if (frame.is_raw && frame.address == RUNTIME_LABEL_ID)
			label_last(&m, frame.line);
		else if (frame.is_raw)
			put_code(&m, code_catalog_find_code(catalog, frame.address),
				 (int32_t)frame.line);
		else if (frame.is_unstepped && !frame.function)
			put_unread(&m);
		else
			put(&m, frame);
	}
	if (m.is_full)
		cut(&m, STACK_CUT_DEPTH);
	return m.has_unread;
}

static bool is_in_file(const struct runtime_file *file, const struct user_frame *frame)
{
	const struct object *object = frame->mapping ? mapping_object(frame->mapping) : NULL;
	return object && object->runtime == file;
}

static bool is_compiled(const struct runtime *runtime, const struct user_frame *frame)
{
	return runtime->compiled_code && (frame->function == runtime->compiled_code ||
					  (frame->mapping && mapping_is_jit(frame->mapping)));
}

void frame_merge_claim_compiled(const struct runtime_file *file, struct user_stack *stack)
{
	const struct runtime_function *compiled = file->runtime->compiled_code;
	for (uint32_t i = stack->n_frames; i-- > 1;) {
		const struct user_frame *caller = &stack->frames[i];
		struct user_frame *frame = &stack->frames[i - 1];
		/* A library of regular expressions may be linked into the runtime's file. */
		if (is_compiled(file->runtime, frame) && !frame->function &&
		    (!file->runtime->compiled_is_evaluator ||
		     generated_is_shared(frame->mapping)) &&
		    (is_in_file(file, caller) || caller->function == compiled))
			*frame = (struct user_frame){.function = compiled};
	}
}

static bool is_evaluator(const struct runtime_file *file, const struct user_frame *frame)
{
	const struct runtime *runtime = file->runtime;
	const struct mapping *m = frame->mapping;
	if (runtime->compiled_is_evaluator && frame->function == runtime->compiled_code)
		return true;
	if (!is_in_file(file, frame))
		return false;
	uint64_t offset = frame->address - m->start + m->offset;
	return runtime->is_evaluator ? runtime->is_evaluator(file, offset)
				     : offset - file->anchor < file->evaluator_bytes;
}

/* Returns whether the innermost call of the evaluator is running compiled code. */
static bool runs_compiled(const struct merge *m, const struct runtime_file *file)
{
	for (const struct user_frame *frame = m->rest; frame < m->end; frame++) {
		if (is_compiled(m->runtime, frame))
			return true;
		if (is_evaluator(file, frame))
			break;
	}
	return false;
}

/* Adds the frames of one call of the evaluator. */
static void put_group(struct merge *m)
{
	while (m->next < m->n_frames) {
		const struct runtime_stack_frame *frame = &m->sample->stack->frames[m->next];
		int32_t place = m->next++ ? frame->place : m->leaf_place;
		if (!(frame->flags & RUNTIME_FRAME_SHIM))
			put_code(m, frame->code, place);
		if (frame->flags & RUNTIME_FRAME_ENTRY)
			break;
	}
}

static void put_remaining_groups(struct merge *m)
{
	while (m->next < m->n_frames)
		put_group(m);
}

static uint32_t count_groups(const struct merge *m)
{
	uint32_t n_groups = 0;
	for (uint32_t i = 0; i < m->n_frames; i++) {
		uint32_t flags = m->sample->stack->frames[i].flags;
		if (flags & RUNTIME_FRAME_SWITCH)
			break;
		n_groups += flags & RUNTIME_FRAME_ENTRY;
	}
	return n_groups;
}

/* Returns whether only the runtime's own frames lie between this call of the evaluator and the
 * next. */
static bool is_nested(const struct merge *m, const struct runtime_file *file,
		      const struct user_frame *call)
{
	if (!m->runtime->nests_evaluator)
		return false;
	while (++call < m->end && !is_evaluator(file, call))
		if (!is_in_file(file, call))
			return false;
	return call < m->end;
}

/* Merges two whole stacks, of which one may be ahead of the other at the leaf. The groups that have
 * no evaluator yet become callees of the runtime's innermost native frame. A call that has no group
 * is taken to be a nested one, or else the innermost. */
static void match_from_root(struct merge *m, const struct runtime_file *file, uint32_t n_evaluators)
{
	uint32_t n_groups = count_groups(m), n_nested = 0;
	for (const struct user_frame *f = m->rest; n_evaluators > n_groups && f < m->end; f++)
		n_nested += is_evaluator(file, f) && is_nested(m, file, f);
	for (; m->rest < m->end && !m->is_full; put(m, *m->rest++)) {
		bool is_call = is_evaluator(file, m->rest);
		if (!is_call && !is_in_file(file, m->rest))
			continue;
		for (; n_groups > n_evaluators; n_groups--)
			put_group(m);
		if (is_call) {
			uint32_t n_spare = n_evaluators-- - n_groups;
			bool is_spare_nested = n_spare && is_nested(m, file, m->rest);
			n_nested -= is_spare_nested;
			if (!is_spare_nested && n_spare <= n_nested && n_groups) {
				put_group(m);
				n_groups--;
			}
		}
		if (!n_evaluators)
			put_remaining_groups(m);
	}
}

/* Returns how many calls of the evaluator lie inside the start of the running coroutine, or 0 if
 * none is running. */
static uint32_t count_calls_in_coroutine(const struct merge *m, const struct runtime_file *file,
					 uint32_t n_groups)
{
	uint32_t n_calls = 0;
	for (const struct user_frame *f = m->rest; m->runtime->starts_coroutines && f < m->end;
	     f++) {
		n_calls += is_evaluator(file, f);
		if (n_calls >= n_groups && f->mapping && f->mapping->file &&
		    m->runtime->starts_coroutines(f->mapping->file->path))
			return n_calls;
	}
	return 0;
}

bool frame_merge_beside(const struct runtime_file *file, const struct runtime_sample *sample,
			struct user_stack *stack)
{
	/* The steps of another runtime may have filled the array. */
	if (stack->n_frames == G_N_ELEMENTS(stack->frames)) {
		stack->n_frames--;
		stack->end = STACK_CUT_DEPTH;
	}
	struct merge m = merge_start(file->runtime, stack);
	m.sample = sample;
	m.leaf_place = runs_compiled(&m, file) ? 0 : sample->place;
	m.n_frames = sample->stack ? sample->stack->n_frames : 0;
	uint32_t n_evaluators = 0;
	for (const struct user_frame *frame = m.rest; frame < m.end; frame++)
		n_evaluators += is_evaluator(file, frame);

	bool is_whole = sample->end == RUNTIME_WHOLE, has_root = !stack_end_is_cut(stack->end);
	bool is_broken = !is_whole && sample->end != RUNTIME_NOT_WALKED;
	if (has_root && !n_evaluators && m.n_frames &&
	    (sample->stack->frames[0].flags & RUNTIME_FRAME_INFERRED)) {
		m.n_frames = 0;
		is_broken = false;
	}
	if (m.runtime->is_linked_early && has_root && is_whole && m.n_frames)
		match_from_root(&m, file, n_evaluators);
	/* With exactly one more evaluator call than groups, the innermost call has no group: near
	 * the leaf, it has not linked its frame yet, or has already unlinked it. The calls outside
	 * a coroutine are not its own, and do not count. Any other call without a group runs frames
	 * that the walker has not found, and is marked. */
	uint32_t n_groups = count_groups(&m), n_expected = has_root ? n_evaluators : 0;
	if (n_groups && n_evaluators > n_groups)
		n_expected = count_calls_in_coroutine(&m, file, n_groups) ?: n_expected;
	uint32_t n_spare = is_whole && n_expected > n_groups ? n_expected - n_groups : 0;
	bool skips = n_spare == 1;
	bool is_unknown = !m.n_frames && !is_broken;

	for (const struct user_frame *leaf = m.rest; m.rest < m.end && !m.is_full;
	     put(&m, *m.rest++)) {
		if (!is_evaluator(file, m.rest))
			continue;
		if (is_unknown) {
			put_code(&m, NULL, 0);
		} else if (skips || (n_spare && m.next == m.n_frames)) {
			if (!skips || m.rest - leaf > MAX_UNLINKED_DEPTH)
				put_code(&m, NULL, 0);
			skips = false;
			n_spare--;
		} else {
			put_group(&m);
		}
		if (--n_evaluators == 0 && has_root)
			put_remaining_groups(&m);
		if (m.is_full || (is_broken && m.next == m.n_frames))
			break;
	}
	m.rest = m.end;
	put_remaining_groups(&m);

	if (m.is_full || is_broken)
		cut(&m, m.is_full || sample->end == RUNTIME_TOO_DEEP ? STACK_CUT_DEPTH
								     : STACK_CUT_UNREADABLE);
	return m.has_unread;
}
