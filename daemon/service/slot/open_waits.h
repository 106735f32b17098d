/* Shares one target's waits out among the slots that they span. A wait that outlasts a slot gets
 * its stack once, and each later slot takes a copy from the one before, for as long as the scans
 * still find the thread waiting. */
#pragma once

#include "service/slot/draft.h"

struct open_waits {
	GHashTable *by_tid;
};

void open_waits_init(struct open_waits *o);
void open_waits_clear(struct open_waits *o);

/* A scan of that time has found the thread. After the scan the ring is drained, and then those that
 * it has not found are swept away. */
void open_waits_see(struct open_waits *o, const struct waiting_thread *thread, uint64_t time_ns);
void open_waits_sweep(struct open_waits *o, uint64_t time_ns);

/* Each appends the portions, among `drafts`, of a wait's stack: of one that has ended, and of one
 * that a scan has found. The latter has none if it has ended since, for the stack may then be torn.
 */
void open_waits_end(struct open_waits *o, GQueue *drafts, const struct sample_record *record,
		    GArray *portions);
void open_waits_begin(struct open_waits *o, GQueue *drafts, const struct sample_record *record,
		      GArray *portions);

/* The draft has all its samples. Adds its share of the open waits, and passes their stacks on to
 * the next, which may be NULL. */
void open_waits_carry(struct open_waits *o, struct draft *d, struct draft *next);
