/* A stack from an interpreter mixes native frames with the frames of its language, which a
 * runtime's unwinder has read. This module tells the stack filter which frames belong to the
 * runtime itself, what the runtime was doing in them, and whether the frames that are shown reach
 * the root. */
#pragma once

#include "query/model/profile.h"

/* Sets `runtime`, `ownership` and `activity` in a function whose other fields are complete. */
void language_frames_classify(const struct profile *p, struct function *f);

/* What is known of a sample's thread, besides its stack. */
struct language_thread {
	uint16_t role;      /* From language_thread_role(). */
	uint16_t is_asleep; /* It waits for a lock, a condition or a timer. */
};

/* Returns a number for the kind of runtime's thread that has this name, or 0. */
uint16_t language_thread_role(const char *name);

struct language_part {
	/* The language of the outermost frame that a runtime has read beside the native stack. */
	const struct language *beside;
	bool is_whole;        /* Its frames reach their root, even if the native frames do not. */
	uint32_t interpreter; /* The object of its interpreter, or PROFILE_NONE. */

	/* The language whose frames lie on the native stack, or else whose runtime's frames do. */
	const struct language *within;
	uint32_t machine; /* The object of its runtime, or PROFILE_NONE. */
	size_t n_kept; /* In so many of the innermost frames, that runtime's own are not hidden. */

	/* What that runtime was doing, or NULL. It stands for the `n_busy` innermost frames, but
	 * for the kernel's. */
	const struct runtime_activity *activity;
	size_t n_busy;
};

/* Describes the language frames of a stack. `frames` are innermost first. */
struct language_part language_part_find(const struct profile *p, const uint32_t frames[], size_t n,
					struct language_thread thread, enum stack_end end);
/* Sets hidden[i] if frames[i] is a runtime's own, which is hidden by default. */
void language_part_hide(const struct language_part *part, const struct profile *p,
			const uint32_t frames[], size_t n, bool hidden[]);
/* Whether a native frame is hidden in the stacks that have frames of the language. */
bool language_hides(const struct language *language, const struct profile *p, uint32_t frame);
/* Returns how the stack ends, judged only by the frames that will be shown. A stack whose native
 * frames were cut can count as whole if its language frames are complete. */
enum stack_end language_part_end(const struct language_part *part, const struct filter *filter,
				 enum stack_end end);
