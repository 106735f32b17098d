/* The source of waits: the scheduler's hooks, which send a wait when it ends, and a scan at the end
 * of each slot, which finds those that still last. */
#pragma once

#include "service/sample/reader.h"
#include "service/sample/sampling_needs.h"

struct wait_source;

/* `intakes` has a place for each target's number. It and `cpus` are borrowed. */
struct wait_source *wait_source_new(const struct daemon_parts *parts, struct program *program,
				    struct reader *reader, struct intake *const *intakes,
				    const struct cpus *cpus);
void wait_source_free(struct wait_source *w);

int wait_source_apply(struct wait_source *w, const struct sampling_needs needs[static MAX_TARGETS]);
/* After the set of CPUs may have changed. */
int wait_source_renew(struct wait_source *w);
/* Drains the ring, and takes in the threads that are waiting now. With `afresh`, their stacks are
 * taken again. */
void wait_source_scan(struct wait_source *w, bool afresh);
/* To be called once a slot. `max_wakeups` is as for waits_pace(). */
void wait_source_tick(struct wait_source *w, uint64_t max_wakeups);
