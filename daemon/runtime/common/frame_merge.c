#include "runtime/common/frame_merge.h"

#include "runtime/python/python_lines.h"

const struct python_code python_unread = {.name = "", .file = ""};

struct merge {
	const struct python_sample *sample;
	struct user_stack *out;
	uint32_t next, n_calls; /* Among the sample's frames. */
	bool has_unread;
};

static bool is_evaluation(const struct python_build *build, const struct user_frame *frame)
{
	const struct mapping *m = frame->mapping;
	const struct object *object = m ? mapping_object(m) : NULL;
	return object && object->python == build &&
	       python_build_evaluates(build, frame->address - m->start + m->offset);
}

static void put(struct merge *m, struct user_frame frame)
{
	m->out->frames[m->out->n_frames++] = frame;
}

static void put_unread(struct merge *m)
{
	put(m, (struct user_frame){.python = &python_unread});
	m->has_unread = true;
}

/* As in a traceback, a frame that is still being set up is left out. That also hides those that the
 * interpreter puts in for its own ends. */
static void put_call(struct merge *m, const struct python_call *call, int32_t instruction)
{
	const struct python_code *code = call->code;
	if (call->flags & PYTHON_FRAME_SHIM)
		return;
	if (!code)
		put_unread(m);
	else if (instruction >= code->first_traceable)
		put(m, (struct user_frame){.python = code,
					   .line = python_lines_find(code->lines, instruction)});
}

static void put_group(struct merge *m)
{
	while (m->next < m->n_calls) {
		const struct python_call *call = &m->sample->stack->frames[m->next];
		put_call(m, call, m->next++ ? call->instruction : m->sample->instruction);
		if (call->flags & PYTHON_FRAME_ENTRY)
			break;
	}
}

static void put_rest(struct merge *m)
{
	while (m->next < m->n_calls)
		put_group(m);
}

static uint32_t count_groups(const struct merge *m)
{
	uint32_t n_groups = 0;
	for (uint32_t i = 0; i < m->n_calls; i++)
		n_groups += m->sample->stack->frames[i].flags & PYTHON_FRAME_ENTRY;
	return n_groups;
}

bool python_merge(const struct python_build *build, const struct python_sample *sample,
		  struct user_stack *stack)
{
	struct merge m = {sample, stack, .n_calls = sample->stack ? sample->stack->n_frames : 0};
	/* The native frames move to the array's end, from where the result never overtakes them. */
	uint32_t n_native = stack->n_frames, n_evaluations = 0;
	struct user_frame *native = stack->frames + G_N_ELEMENTS(stack->frames) - n_native;
	memmove(native, stack->frames, n_native * sizeof(*native));
	stack->n_frames = 0;
	for (uint32_t i = 0; i < n_native; i++)
		n_evaluations += is_evaluation(build, &native[i]);

	bool is_whole = sample->end == PYTHON_WHOLE, has_root = !stack_end_is_cut(stack->end);
	bool is_broken = !is_whole && sample->end != PYTHON_NOT_WALKED;
	/* The innermost call may not have linked its frame yet, or have unlinked it already. Any
	 * more calls are the outer ones: a greenlet's frames end where it was started. */
	bool skips = is_whole && has_root && n_evaluations == count_groups(&m) + 1;
	bool is_unknown = !m.n_calls && !is_broken && (!is_whole || n_evaluations > 1);

	for (uint32_t i = 0; i < n_native; i++) {
		if (is_evaluation(build, &native[i])) {
			if (is_unknown)
				put_unread(&m);
			else if (skips)
				skips = false;
			else
				put_group(&m);
			if (--n_evaluations == 0 && has_root)
				put_rest(&m);
			if (is_broken && m.next == m.n_calls)
				break;
		}
		put(&m, native[i]);
	}
	put_rest(&m);
	if (is_broken) {
		put_unread(&m);
		stack->end =
			sample->end == PYTHON_TOO_DEEP ? STACK_CUT_DEPTH : STACK_CUT_UNREADABLE;
	}
	return m.has_unread;
}
