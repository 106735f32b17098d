#include "query/model/language_frames.h"

#include <fnmatch.h>

struct python_part python_part_find(const struct profile *p, const uint32_t frames[], size_t n)
{
	struct python_part part = {.interpreter = PROFILE_NONE};
	for (size_t i = 0; i < n; i++) {
		const struct function *f = profile_frame_function(p, frames[i]);
		if (!f->language)
			continue;
		part.language = f->language;
		part.is_whole = !f->unnamed;
		/* Only the interpreter calls a language's frames, whatever its file is called. */
		if (part.interpreter == PROFILE_NONE && i + 1 < n)
			part.interpreter = profile_frame(p, frames[i + 1])->object;
	}
	return part;
}

static bool matches_any(const char *const *globs, const char *name)
{
	for (; globs && *globs; globs++)
		if (fnmatch(*globs, name, 0) == 0)
			return true;
	return false;
}

bool python_part_hides(const struct python_part *part, const struct profile *p, uint32_t frame)
{
	uint32_t object = profile_frame(p, frame)->object;
	if (!part->language || object == PROFILE_NONE)
		return false;
	/* The names catch a program that only starts the interpreter, and stacks that were cut
	 * early. */
	const char *name = profile_object(p, object)->name;
	return object == part->interpreter || (matches_any(part->language->own_files, name) &&
					       !matches_any(part->language->not_own_files, name));
}

enum stack_end python_part_end(const struct python_part *part, const struct filter *filter,
			       enum stack_end end)
{
	if (!part->is_whole || end == STACK_CUT_MEMORY || filter->frames == SHOW_NATIVE)
		return end;
	/* In some interpreters a call takes several native frames, so recursion soon uses them up.
	 */
	return filter->only == part->language || end == STACK_CUT_DEPTH ? STACK_WHOLE : end;
}
