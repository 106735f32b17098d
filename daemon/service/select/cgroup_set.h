/* The changing set of cgroups that a container selector, or a glob of units or cgroups, matches.
 * Surveys give the cgroups that are there already, and the directory tells of all later changes.
 *
 * BPF cannot match a glob or read a container's name, so it samples a new match only once the
 * daemon has given it the id. CPU time comes from the cgroup's own counter, and includes that first
 * moment. No member is beneath another, so nothing counts twice. A member's counter is read only
 * when it has had a sample or has emptied, so the cost of a slot does not grow with the idle ones.
 */
#pragma once

#include "service/loop/alarm.h"
#include "service/select/survey.h"

struct cgroup_set_parts {
	sd_event *event;
	struct program *program;
	struct directory *directory;
	unsigned target_id;
	/* Called after the set has changed, and never during a drain of the ring. */
	done_fn *on_change;
	void *context;
};

struct cgroup_set_counts {
	unsigned n_cgroups;
	unsigned n_refused; /* Matches that are left out for lack of room. */
};

struct cgroup_set;

/* The selector is copied. */
struct cgroup_set *cgroup_set_new(const struct cgroup_set_parts *parts,
				  const struct selector *selector, const struct survey *survey);
/* Leaves the ids in BPF's map, for selectors_remove(). */
void cgroup_set_free(struct cgroup_set *s);

/* Returns whether the set may have missed a change. A new one has: those between its first survey
 * and its start. */
bool cgroup_set_needs_survey(struct cgroup_set *s);
void cgroup_set_take_survey(struct cgroup_set *s, const struct survey *survey);

bool cgroup_set_present(const struct cgroup_set *s);
struct cgroup_set_counts cgroup_set_count(const struct cgroup_set *s);
bool cgroup_set_covers(const struct cgroup_set *s, const struct instance *instance);
/* Appends the folders of the members that have processes. */
void cgroup_set_list_folders(const struct cgroup_set *s, GPtrArray *folders);
/* Returns whether a cgroup with processes has joined since the previous call. */
bool cgroup_set_take_growth(struct cgroup_set *s);
/* Appends sentences on what has been missed since the previous call. The array frees them. */
void cgroup_set_take_notes(struct cgroup_set *s, GPtrArray *notes);

void cgroup_set_sampled(struct cgroup_set *s, const struct sample_record *record,
			uint64_t period_ns);
/* Reads the idle members too, so that the next cgroup_set_take_cpu_ns() leaves nothing out. */
void cgroup_set_read_all(struct cgroup_set *s);
/* Returns the CPU time that has been found since the previous call. */
uint64_t cgroup_set_take_cpu_ns(struct cgroup_set *s);
