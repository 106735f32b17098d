/* Counts the places that each target has in the table of member processes, so that one target
 * cannot crowd out the others. BPF and the daemon both map these counts.
 *
 * A process takes one place for each of its targets. A target may take another place only while it
 * has fewer than MEMBERS_FOR_EACH_FREE times the number of free places. So a target that forks
 * without end stops at 7/8 of the table, and is the first to be refused when others need more. */
#pragma once

#include "bpf/shared/target_set.h"

#define MAX_MEMBERS 32768
#define MEMBERS_FOR_EACH_FREE 7

/* The counts are signed, since a process may end while the daemon removes its target. */
struct member_counts {
	__s32 max; /* Set by the daemon; at most MAX_MEMBERS. */
	__s32 total;
	__s32 by_target[MAX_TARGETS];
	/* BPF sets both flags when it refuses a process. The daemon clears is_missing when it scans
	 * for the refused processes again, and is_news when it has told the user. */
	__u8 is_missing[MAX_TARGETS];
	__u8 is_news[MAX_TARGETS];
};
