/* What the filters need to know about the Python part of a stack. */
#pragma once

#include "query/model/profile.h"

/* Stored as a Python frame with neither a name nor a file. */
#define PYTHON_UNREAD_LABEL "[unread Python frame]"

struct python_part {
	bool exists;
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
