/* Tests a claim about the frame at one address by following every path from there, and settles
 * the instructions on those paths if it holds. */
#pragma once

#include "arch/x86_64/code/gaps.h"

enum claim {
	CLAIM_KNOWN,  /* Holds unless the code contradicts it. */
	CLAIM_LIKELY, /* A guess at an address that is pointed at, which needs less support. */
	CLAIM_GUESS,  /* Holds only if the code bears it out. */
};

struct tracer;

/* Borrows `gaps`. */
struct tracer *tracer_new(struct gaps *gaps);
void tracer_free(struct tracer *t);
DEFINE_AUTO_FREE(tracer)

bool tracer_try(struct tracer *t, uint64_t address, struct frame frame, enum claim claim);
/* The frame at a computed jump of the latest trace, such as a `switch` makes; or NULL. */
const struct frame *tracer_switch_frame(const struct tracer *t);
/* Whether most calls in the settled code are made with a frame pointer. */
bool tracer_saw_frame_pointers(const struct tracer *t);
