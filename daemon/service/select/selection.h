/* A selection is the set of tasks that one target records, behind one interface for all kinds of
 * selector. It tells BPF which tasks to sample, knows whether there are any, and measures their CPU
 * time. That time comes from the cgroup for a unit or a cgroup, from /proc/stat for the whole host,
 * from a set of cgroups (cgroup_set.h) for a container selector or a glob, and otherwise from the
 * clocks of the member processes. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/program.h"
#include "service/discovery/instance.h"
#include "service/loop/alarm.h"
#include "service/select/cgroup.h"
#include "service/select/cgroup_set.h"
#include "service/select/lookup.h"

struct selection_parts {
	sd_event *event;
	struct program *program;
	struct directory *directory;
	unsigned target_id;
	done_fn *on_change; /* Called when a cgroup changes. It must call selection_refresh(). */
	void *context;
};

struct selection;

/* Returns the BPF hooks (enum program_hooks) that this kind of selector needs. They must be
 * attached before selection_open(). */
unsigned selection_hooks(enum selector_kind kind);
int selection_open(const struct selection_parts *parts, const struct found *found,
		   struct selection **ret);
void selection_free(struct selection *s);
DEFINE_AUTO_FREE(selection)

/* Call this when the symlink of an exe selector points to another file. The old file's processes
 * stay selected. */
int selection_move_exe(struct selection *s, const struct found *found);

/* Returns a hash of the selector, which is never 0. */
uint32_t selection_hash(const struct selection *s);
/* Returns the found->value that was last given to selection_open() or selection_move_exe(). */
const char *selection_value(const struct selection *s);
bool selection_present(const struct selection *s);
/* Returns the number of live processes of a pid, comm or exe selector, and 0 for other kinds. */
unsigned selection_n_members(const struct selection *s);

/* Returns whether every task on the host is selected: by `all`, or by the root cgroup. */
bool selection_is_host(const struct selection *s);
/* Returns whether every task of the instance is selected, because the whole host is, or because the
 * instance's home is at or beneath a selected cgroup. It is false for a pid, comm or exe selector.
 */
bool selection_covers(const struct selection *s, const struct instance *instance);
/* Returns the folders of the selected cgroups that have processes. None is beneath another, and
 * `all` has none. The caller unrefs the array, which owns its strings. See also cgroup_mount(). */
GPtrArray *selection_list_folders(const struct selection *s);
/* Returns the live processes of a pid, comm or exe selector, as an array of pid_t that the caller
 * unrefs. It is empty for other kinds. */
GArray *selection_list_members(const struct selection *s);

/* Returns whether the unit is selected by its name, or by a unit selector's glob. */
bool selection_has_unit(const struct selection *s, const char *unit);
/* Returns the cgroups of a container selector or a glob, or NULL for other selectors. */
struct cgroup_set *selection_set(const struct selection *s);

void selection_refresh(struct selection *s);
void selection_apply(struct selection *s, const struct member_record *record);
void selection_sampled(struct selection *s, const struct sample_record *record, uint64_t period_ns);
/* Returns the CPU time that the selected tasks have used since the previous call. */
uint64_t selection_take_cpu_ns(struct selection *s);
