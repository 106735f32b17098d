/* Who ran a thread, where, and since when. That decides whether the source files that its frames
 * name may be shown, and whether they are still the ones that ran.
 *
 * It is no part of what tells two threads apart. A thread that changes its user stays one entry,
 * and has what both users have in common. */
#pragma once

#include "base/cursor.h"
#include "base/os/rights.h"

struct slot_tables;

enum owner_flag {
	OWNER_ELSEWHERE = 1, /* It had another root folder than profd, as in a container. */
};

struct slot_owner {
	uint64_t machine;   /* Its machine_tag(). 0 if nothing was recorded. */
	int64_t started_ms; /* Since 1970: when its program was started. */
	uint32_t uid, gid;  /* Or RIGHTS_NO_ID. */
	uint64_t flags;     /* enum owner_flag */
};

/* Makes `a` stand for both: it gets no right that either lacks, and the earlier start. */
void slot_owner_combine(struct slot_owner *a, const struct slot_owner *b);

/* All zeros if nothing was recorded. */
const struct slot_owner *slot_owner_of(const struct slot_tables *t, uint32_t thread);
/* Combines the thread's owner with this one, unless either of them was not recorded. */
void slot_owner_note(struct slot_tables *t, uint32_t thread, const struct slot_owner *owner);

/* The owners of all threads, which end a pack's tables. Nothing, if none was recorded. */
void slot_owners_put(GByteArray *out, const struct slot_tables *t);
void slot_owners_take(struct cursor *c, struct slot_tables *t);
