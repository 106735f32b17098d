/* Adds up resident memory where no single memory.stat has it: that of a list of processes, of
 * several cgroups, or of a cgroup without the memory controller.
 *
 * That takes a read for each process, so the reads are rationed. A count of thousands of processes
 * goes on over several slots, and only the slot in which it ends gets a level. */
#pragma once

#include "service/discovery/instance.h"
#include "service/source/vitals/meters.h"

struct resident {
	struct allowance allowance; /* The owner sets its rate and size. */
	/* What the current count has yet to read, or NULL between counts. */
	GArray *pids;
	GPtrArray *paths;
	const struct instance *only;
	uint64_t private_bytes, shared_bytes;
	bool has_failed;
};

void resident_clear(struct resident *r);

static inline bool resident_is_counting(const struct resident *r)
{
	return r->pids;
}

/* Each of these begins a count. The first takes over an array of pid_t. The second counts all that
 * is beneath the cgroups. The third leaves out the instances that are nested in `instance`, which
 * it borrows. */
void resident_count_processes(struct resident *r, GArray *pids);
void resident_count_cgroups(struct resident *r, const GPtrArray *paths);
void resident_count_instance(struct resident *r, const struct instance *instance);

/* Goes on with the count as far as the allowance lasts. Returns true if that has given a sum. */
bool resident_advance(struct resident *r, struct meters *m, uint64_t now_ns, uint64_t *ret_bytes);

/* Whether the cgroup at `path`, whose parent belongs to `outer`, is the home of another instance.
 */
bool resident_is_nested(const struct instance *outer, const char *path);
