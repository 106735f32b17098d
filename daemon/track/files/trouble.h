/* Failures that say nothing about a file and may pass: a mount that does not answer, or a lack of
 * descriptors. What meets one must be tried again, where "there is no such file" would be final.
 * A search for a file tries many places and passes over those that fail, so each thread keeps its
 * first trouble here, much as it keeps errno, and whoever started the job asks afterwards. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* How soon what has met it is tried again. */
#define TROUBLE_RETRY_NS NSEC_PER_SEC

bool trouble_is(int error);
bool trouble_is_descriptors(int error);

/* Keeps the result if it is trouble, and returns it. */
int trouble_note(int result);
/* The first since trouble_take(), or 0. */
int trouble_peek(void);
int trouble_take(void);

/* Like strerror(). */
const char *trouble_name(int error);
/* A sentence for the reports on the samples that it has affected. */
const char *trouble_describe(int error);

/* Since the daemon started. */
struct trouble_totals {
	uint64_t n_stalled;        /* Accesses that were given up, or refused after others were. */
	uint64_t n_no_descriptors; /* Accesses that failed for lack of one. */
};
struct trouble_totals trouble_totals(void);
