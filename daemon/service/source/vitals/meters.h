/* Reads the kernel's statistics of cgroups and of the host. All targets share the meters, so a file
 * is read once at a boundary however many want it. Opening a file costs three times as much as
 * reading it, so those of active cgroups stay open, up to a bound. None of these files waits for a
 * disk or for another process. */
#pragma once

#include <glib.h>

#include "base/clock.h"
#include "service/source/vitals/counters.h"

/* In the place of a cgroup's path: the host as /proc shows it. */
#define METER_HOST ""

struct reading {
	uint64_t cgroup_id; /* 0 if there is no such cgroup. */
	uint64_t time_ns;
	struct counters totals;
};

struct memory_reading {
	uint64_t rss_bytes;
	uint64_t unwritten_bytes; /* Page cache that is yet to go to the disk. */
};

/* Where the file systems are mounted. The strings are borrowed, and `cgroups` may be NULL. */
struct mounts {
	const char *cgroups, *proc, *sys;
};

struct meters;

struct meters *meters_new(struct mounts mounts);
void meters_free(struct meters *m);
const struct mounts *meters_mounts(const struct meters *m);

/* These three answer from an earlier read of the file if that was at or after `since_ns`. The last
 * two return false if the cgroup lacks the file. */
struct reading meters_read(struct meters *m, const char *path, uint64_t since_ns);
bool meters_read_memory(struct meters *m, const char *path, uint64_t since_ns,
			struct memory_reading *ret);
bool meters_read_pressure(struct meters *m, const char *path, enum counter pressure,
			  uint64_t since_ns, uint64_t *ret_total_ns);

/* Has the next meters_tidy() close the files of a cgroup that has no more processes. */
void meters_let_go(struct meters *m, const char *path);

/* Returns the paths of a cgroup's children, but at most `n_most`. The caller unrefs the array. */
GPtrArray *meters_list_children(const struct meters *m, const char *path, unsigned n_most);

/* Closes the files of the cgroups that were not read lately, and sets how many may stay open. */
void meters_tidy(struct meters *m, uint64_t now_ns, unsigned max_descriptors);

/* An allowance limits the average rate of reads whose number depends on the workload. It starts
 * full, so that occasional work is done at once. */
struct allowance {
	unsigned n_per_s, n_most;
	double n_spent; /* It may exceed n_most, which is a debt. */
	uint64_t time_ns;
};

/* Returns how many reads may be made now. */
unsigned allowance_left(struct allowance *a, uint64_t now_ns);
