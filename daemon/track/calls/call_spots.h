/* Where a plan's probes belong in one process. Two processes that run the same program may have it
 * from different files, as containers do, so each one's own file is opened. Every call blocks. */
#pragma once

#include "track/calls/call_plan.h"

enum call_spot_kind {
	SPOT_ABSENT, /* The process does not map the file. */
	SPOT_FOUND,
	SPOT_ALTERED, /* It runs a copy of that code, or has changed it. */
};

struct call_spot {
	enum call_spot_kind kind;
	int fd; /* With SPOT_FOUND, the file; else -1. */
	uint64_t address;
	bool has_namesake; /* With SPOT_ABSENT: it maps another file of that name. */
};

/* A struct call_spot for each probe. Those whose bit is set in `skipped` come as absent. Any
 * trouble (track/files/trouble.h) is an error, since it may have hidden a spot. */
int call_spots_find(const struct call_plan *plan, pid_t pid, pid_t tid, uint64_t skipped,
		    GArray **ret);

/* Whether two paths end alike, as those of two builds of a program do. */
bool call_spots_same_name(const char *a, const char *b);

/* Whether the process still has the file's own instruction there. The kernel reports no error where
 * it sets no breakpoint, as in code that is writable. */
bool call_spot_lacks_probe(const struct call_probe *probe, pid_t pid, pid_t tid, uint64_t address);
