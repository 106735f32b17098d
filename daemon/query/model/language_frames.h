/* A stack from an interpreter mixes native frames with the frames of its language, which a
 * runtime's unwinder has read. This module tells the stack filter which native frames belong to the
 * interpreter itself, and whether the frames that are shown reach the root. */
#pragma once

#include "query/model/profile.h"

struct language_part {
	const struct language
		/* The language of the outermost such frame, or NULL if the stack has no language
		 * frames. */
		*language;
	bool is_whole;        /* They reach their root, even if the native frames do not. */
	uint32_t interpreter; /* The interpreter's object, or PROFILE_NONE. */
};

/* Describes the language frames of a stack. `frames` are innermost first. */
struct language_part language_part_find(const struct profile *p, const uint32_t frames[], size_t n);
/* Whether the frame is the interpreter's own native code, which is hidden by default. */
bool language_part_hides(const struct language_part *part, const struct profile *p, uint32_t frame);
/* Returns how the stack ends, judged only by the frames that will be shown. A stack whose native
 * frames were cut can count as whole if its language frames are complete. */
enum stack_end language_part_end(const struct language_part *part, const struct filter *filter,
				 enum stack_end end);
