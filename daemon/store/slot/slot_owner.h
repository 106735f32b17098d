/* A thread's owner records which user ran it, on which machine, and since when. That decides
 * whether the source files named by its frames may be shown, and whether they are still the files
 * that ran.
 *
 * The owner is not part of a thread's identity. A thread that changes its user remains one entry in
 * the table, and keeps only the rights that both users have. */
#pragma once

#include "base/cursor.h"
#include "base/os/rights.h"

struct slot_tables;

enum owner_flag {
	OWNER_ELSEWHERE = 1, /* The thread's root folder was not profd's, as in a container. */
};

struct slot_owner {
	uint64_t machine;   /* The host's machine_tag(), or 0 if no owner was recorded. */
	int64_t started_ms; /* When the thread's program was started, in milliseconds since 1970. */
	uint32_t uid, gid;  /* Either may be RIGHTS_NO_ID, which grants no rights. */
	uint64_t flags;     /* enum owner_flag */
	/* If the thread had another root folder, the id of the cgroup at the top of its container
	 * or unit, and the ids that count beneath that root. Otherwise all three are 0. */
	uint64_t home;
	uint32_t inner_uid, inner_gid;
};

#define OWNER_SEVERAL_HOMES UINT64_MAX

/* Merges `b` into `a`. The result has no right that either lacks, and the earlier start time. */
void slot_owner_combine(struct slot_owner *a, const struct slot_owner *b);

/* Returns the thread's owner, which is all zeros if none was recorded. */
const struct slot_owner *slot_owner_of(const struct slot_tables *t, uint32_t thread);
/* Sets the thread's owner, or combines it with the one that the thread already has. An owner that
 * was not recorded is ignored. */
void slot_owner_note(struct slot_tables *t, uint32_t thread, const struct slot_owner *owner);

/* These encode and decode the owners of all threads, which follow a pack's tables. Nothing is
 * written if no owner was recorded. */
void slot_owners_put(GByteArray *out, const struct slot_tables *t);
void slot_owners_take(struct cursor *c, struct slot_tables *t);
