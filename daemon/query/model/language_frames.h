/* What the filters need to know about the part of a stack that a runtime's walker has read. */
#pragma once

#include "query/model/profile.h"

struct python_part {
	const struct language
		*language;    /* Of its outermost frame; NULL if the stack has no such part. */
	bool is_whole;        /* It reaches its root, even if the native frames do not. */
	uint32_t interpreter; /* The object that runs it, or PROFILE_NONE. */
};

/* `frames` are innermost first. */
struct python_part python_part_find(const struct profile *p, const uint32_t frames[], size_t n);
/* Whether the frame is the interpreter's own, in a stack with that part. */
bool python_part_hides(const struct python_part *part, const struct profile *p, uint32_t frame);
/* How the stack ends, as far as the frames that are to be shown go. */
enum stack_end python_part_end(const struct python_part *part, const struct filter *filter,
			       enum stack_end end);
