/* How full the table of members is, and of whom. BPF and the daemon both map this.
 *
 * A process takes one place for each of its targets. A target may add one while it has fewer than
 * MEMBERS_FOR_EACH_FREE times as many as are free. One that forks without end thus stops at 7/8 of
 * the table, and is the first to be refused when others need more. */
#pragma once

#include "bpf/shared/target_set.h"

#define MAX_MEMBERS 32768
#define MEMBERS_FOR_EACH_FREE 7

/* The counts are signed, since a process may end while the daemon removes its target. */
struct member_counts {
	__s32 max; /* Set by the daemon; at most MAX_MEMBERS. */
	__s32 total;
	__s32 by_target[MAX_TARGETS];
	/* Set by BPF when it refuses a process. The daemon clears the first when it looks for such
	 * processes again, and the second when it has told the user. */
	__u8 is_missing[MAX_TARGETS];
	__u8 is_news[MAX_TARGETS];
};
