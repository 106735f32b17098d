/* Divides one target's off-CPU waits among the slots that they span.
 *
 * BPF reports a wait when it ends. That alone would leave a thread that blocks for an hour out of
 * every slot written in the meantime. So a scan at the end of each slot lists the threads that are
 * still waiting. These are the open waits.
 *
 * The stack of an open wait is captured once and kept in a draft as an open_stack. When the draft
 * is complete, it gets its share of the wait's time, and the stack is copied to the next draft, for
 * as long as the scans still find the thread waiting. For each thread we remember up to when its
 * wait has been put into slots, so the record that finally ends the wait adds only the rest. */
#pragma once

#include "service/slot/draft.h"

struct open_waits {
	GHashTable *by_tid;
};

void open_waits_init(struct open_waits *o);
void open_waits_clear(struct open_waits *o);

/* open_waits_see() notes that the scan at `time_ns` found the thread waiting. After the scan, drain
 * the ring and then call open_waits_sweep(), which forgets the threads that the scan did not
 * find. */
void open_waits_see(struct open_waits *o, const struct waiting_thread *thread, uint64_t time_ns);
void open_waits_sweep(struct open_waits *o, uint64_t time_ns);

/* Both append to `portions` what each of `drafts` gets of a wait. open_waits_end() is for a wait
 * that has ended, and open_waits_begin() for the stack of a wait that a scan has found. The latter
 * appends nothing if the wait has ended since the scan, because the thread may have changed its
 * stack while it was being copied. */
void open_waits_end(struct open_waits *o, GQueue *drafts, const struct sample_record *record,
		    GArray *portions);
void open_waits_begin(struct open_waits *o, GQueue *drafts, const struct sample_record *record,
		      GArray *portions);

/* Call this when `d` has all its samples. It adds the draft's share of each open wait, and copies
 * their stacks to `next`, which may be NULL. */
void open_waits_carry(struct open_waits *o, struct draft *d, struct draft *next);
