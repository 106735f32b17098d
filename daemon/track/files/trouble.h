/* "Trouble" is a transient error, one that says nothing about the file itself: a mount that does
 * not answer, or a lack of descriptors. An operation that meets trouble must be retried, whereas
 * "there is no such file" would be final.
 *
 * A search for a file tries many places and skips those that fail, so its result alone cannot tell
 * the two cases apart. Each thread therefore records its first trouble here, much as it keeps
 * errno, and the code that started the job checks for it afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* How soon an operation that met trouble is retried. */
#define TROUBLE_RETRY_NS NSEC_PER_SEC

bool trouble_is(int error);
bool trouble_is_descriptors(int error);

/* Records `result` if it is the thread's first trouble, and returns it unchanged. */
int trouble_note(int result);
/* Both return the thread's first trouble since the last trouble_take(), or 0. trouble_take() also
 * clears it. */
int trouble_peek(void);
int trouble_take(void);

/* Like strerror(), for a negative errno. */
const char *trouble_name(int error);
/* Returns a sentence for reports, which explains why samples have cut stacks or lack names. */
const char *trouble_describe(int error);

/* Counts of trouble since the daemon started. */
struct trouble_totals {
	uint64_t n_stalled; /* Accesses that timed out, or were refused because others had. */
	uint64_t n_no_descriptors; /* Accesses that failed for lack of a file descriptor. */
};
struct trouble_totals trouble_totals(void);
