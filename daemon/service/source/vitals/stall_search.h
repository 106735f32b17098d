/* Finds the cgroups that stall without getting a sample, such as a service that wakes and then
 * waits for the disk. Reading every cgroup in every slot would find them too, but idle services
 * must cost nothing.
 *
 * A cgroup's pressure includes its descendants'. So the search starts from the top, and looks at a
 * cgroup's idle children only if the active services beneath it do not explain its pressure. Those
 * reads are rationed, so that pressure which is never explained has a bounded cost. */
#pragma once

#include "service/source/vitals/meters.h"

/* The memory that all targets' vitals share. */
struct vitals_room {
	size_t used_bytes, max_bytes;
};

/* An active service, which the search need not read. */
struct known_stall {
	const char *path;
	uint64_t stalled_ns;
};

struct suspect {
	char *path;
	uint64_t stalled_ns; /* Since the search last saw it. */
	bool is_recent;      /* That was at the slot's start. */
};

struct stall_question {
	const char *top;
	enum counter pressure;
	uint64_t start_ns, end_ns;
	uint64_t stalled_ns; /* The top's, in this slot. */
	/* The kernel averages pressure over the CPUs on which a cgroup was busy. So a stall may
	 * show in the top's pressure this many times weaker than in its own cgroup's. */
	double dilution;
	const GArray *known; /* struct known_stall */
};

struct stall_search;

struct stall_search *stall_search_new(struct meters *meters, struct vitals_room *room);
void stall_search_free(struct stall_search *s);

/* Reads the I/O pressure of some hundreds of cgroups beneath `top`. Without that, the first slot of
 * the first stall would have nothing to be compared with. */
void stall_search_survey(struct stall_search *s, const char *top, uint64_t now_ns);
/* Tells the search of totals that were read anyway, and of a cgroup that is gone. */
void stall_search_note(struct stall_search *s, const char *path, const struct counters *totals,
		       uint64_t time_ns);
void stall_search_forget(struct stall_search *s, const char *path);

/* Returns an array of struct suspect, which owns their paths. The caller unrefs it. */
GArray *stall_search_run(struct stall_search *s, const struct stall_question *q);
