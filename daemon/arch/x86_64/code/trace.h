/* Tests a claim about the frame at one address by following every path from there. If the claim
 * holds, the instructions on those paths are settled (gaps.h). */
#pragma once

#include "arch/x86_64/code/gaps.h"

enum claim {
	CLAIM_KNOWN,  /* Holds unless the code contradicts it. */
	CLAIM_LIKELY, /* A guess at an address that is pointed at; it needs less evidence. */
	CLAIM_GUESS,  /* Holds if the code confirms it, or if it fits code that never returns. */
	CLAIM_STRICT, /* Holds only if the code confirms it. */
};

struct tracer;

/* Borrows `gaps`. */
struct tracer *tracer_new(struct gaps *gaps);
void tracer_free(struct tracer *t);
DEFINE_AUTO_FREE(tracer)

/* Claims that the frame at `address` is `frame`. Returns whether the claim holds. */
bool tracer_try(struct tracer *t, uint64_t address, struct frame frame, enum claim claim);
/* Returns whether a path of the latest trace confirmed its claim. */
bool tracer_confirmed(const struct tracer *t);
/* Returns the frame at a computed jump in the latest trace, such as that of a `switch`, or NULL if
 * there was none. */
const struct frame *tracer_switch_frame(const struct tracer *t);
