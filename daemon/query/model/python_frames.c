#include "query/model/python_frames.h"

struct python_part python_part_find(const struct profile *p, const uint32_t frames[], size_t n)
{
	struct python_part part = {.interpreter = PROFILE_NONE};
	for (size_t i = 0; i < n; i++) {
		const struct function *f = profile_frame_function(p, frames[i]);
		if (f->kind != FUNCTION_PYTHON)
			continue;
		part.exists = true;
		part.is_whole = !f->unnamed;
		/* Only the interpreter calls Python frames, whatever its file is called. */
		if (part.interpreter == PROFILE_NONE && i + 1 < n)
			part.interpreter = profile_frame(p, frames[i + 1])->object;
	}
	return part;
}

bool python_part_hides(const struct python_part *part, const struct profile *p, uint32_t frame)
{
	uint32_t object = profile_frame(p, frame)->object;
	if (!part->exists || object == PROFILE_NONE)
		return false;
	/* The names catch the small program that starts libpython, and stacks that were cut early.
	 */
	const char *name = profile_object(p, object)->name;
	return object == part->interpreter || g_str_has_prefix(name, "libpython3") ||
	       (g_str_has_prefix(name, "python") && !strstr(name, ".so"));
}

enum stack_end python_part_end(const struct python_part *part, const struct filter *filter,
			       enum stack_end end)
{
	if (!part->is_whole || end == STACK_CUT_MEMORY || filter->frames == SHOW_NATIVE)
		return end;
	/* Up to 3.10 a Python call takes several native frames, so recursion soon uses them up. */
	return filter->frames == SHOW_PYTHON_ONLY || end == STACK_CUT_DEPTH ? STACK_WHOLE : end;
}
