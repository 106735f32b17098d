/* Finds where each of a plan's probes belongs in one process; such a place is a "spot". Two
 * processes that run the same program may map it through different files, as containers do, so each
 * process's own file is opened. Every call blocks. */
#pragma once

#include "track/calls/call_plan.h"

enum call_spot_kind {
	SPOT_ABSENT, /* The process does not map the file. */
	SPOT_FOUND,
	SPOT_ALTERED, /* The process runs a copy of the code, or has patched it. */
};

struct call_spot {
	enum call_spot_kind kind;
	int fd; /* The probed file with SPOT_FOUND, and otherwise -1. */
	uint64_t address;
	/* With SPOT_ABSENT: the process maps a different file of the same name. */
	bool has_namesake;
};

/* Returns a struct call_spot for each probe of the plan. Probes whose bit is set in `skipped` are
 * reported as absent. Any transient error (track/files/trouble.h) fails the call, since it may have
 * hidden a spot. */
int call_spots_find(const struct call_plan *plan, pid_t pid, pid_t tid, uint64_t skipped,
		    GArray **ret);

/* Returns whether two paths have the same last component, as two builds of a program usually do. */
bool call_spots_same_name(const char *a, const char *b);

/* Returns whether the process still has the file's original instruction at the probe's address.
 * This has to be checked because the kernel reports no error when it sets no breakpoint, as in code
 * that is writable. */
bool call_spot_lacks_probe(const struct call_probe *probe, pid_t pid, pid_t tid, uint64_t address);
