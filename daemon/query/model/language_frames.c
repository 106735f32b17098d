#include "query/model/language_frames.h"

#include <fnmatch.h>

struct language_part language_part_find(const struct profile *p, const uint32_t frames[], size_t n)
{
	struct language_part part = {.interpreter = PROFILE_NONE};
	for (size_t i = 0; i < n; i++) {
		const struct function *f = profile_frame_function(p, frames[i]);
		if (!f->language)
			continue;
		part.language = f->language;
		part.is_whole = !f->unnamed;
		/* The caller of the innermost language frame identifies the interpreter, whatever
		 * its file is named. */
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

bool language_part_hides(const struct language_part *part, const struct profile *p, uint32_t frame)
{
	uint32_t object = profile_frame(p, frame)->object;
	if (!part->language || object == PROFILE_NONE)
		return false;
	/* Matching file names as well covers a program that only starts the interpreter, and stacks
	 * that were cut early. */
	const char *name = profile_object(p, object)->name;
	return object == part->interpreter || (matches_any(part->language->own_files, name) &&
					       !matches_any(part->language->not_own_files, name));
}

enum stack_end language_part_end(const struct language_part *part, const struct filter *filter,
				 enum stack_end end)
{
	if (!part->is_whole || end == STACK_CUT_MEMORY || filter->frames == SHOW_NATIVE)
		return end;
	/* In some interpreters one call takes several native frames, so recursion soon reaches the
	 * depth limit for native frames. */
	return filter->only == part->language || end == STACK_CUT_DEPTH ? STACK_WHOLE : end;
}
