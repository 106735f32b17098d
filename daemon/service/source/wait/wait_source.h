/* The source of off-CPU samples. Hooks in the scheduler report each wait when it ends, and a scan
 * at the end of each slot finds the threads that are still waiting. service/slot/open_waits.h
 * explains how the two are combined. */
#pragma once

#include "service/sample/reader.h"
#include "service/sample/sampling_needs.h"

struct wait_source;

/* `intakes` is an array indexed by target number. Both it and `cpus` are borrowed. */
struct wait_source *wait_source_new(const struct daemon_parts *parts, struct program *program,
				    struct reader *reader, struct intake *const *intakes,
				    const struct cpus *cpus);
void wait_source_free(struct wait_source *w);

int wait_source_apply(struct wait_source *w, const struct sampling_needs needs[static MAX_TARGETS]);
/* Attaches the hooks again, if any target wants them. Call it when the set of CPUs may have
 * changed. */
int wait_source_renew(struct wait_source *w);
/* Scans for the threads that are waiting now, drains the ring, and starts capturing the stacks of
 * new waits. With `recapture`, even the stacks that an earlier scan captured are captured again. */
void wait_source_scan(struct wait_source *w, bool recapture);
/* To be called once a slot. `max_wakeups` is as for waits_pace(). */
void wait_source_tick(struct wait_source *w, uint64_t max_wakeups);
