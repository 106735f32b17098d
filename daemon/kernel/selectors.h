/* Tells BPF which tasks belong to which target, by filling in the `selectors` map. The matching
 * itself is in bpf/select/filter.h and bpf/select/membership.h. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "kernel/program.h"

/* Selects the cgroup at that path, and all cgroups beneath it, whenever it is created. For a cgroup
 * that exists already, also call selectors_set_cgroup_id(). */
int selectors_add_cgroup_path(struct program *p, unsigned target, const char *path);
/* Sets the target's cgroup id and removes its older ids. Newer ids that BPF has added are kept. An
 * id of 0 removes them all. */
int selectors_set_cgroup_id(struct program *p, unsigned target, uint64_t id);

/* Makes the target one whose cgroups the daemon matches, and adds one by one. With `by_path`, BPF
 * describes each cgroup as soon as it is made. */
void selectors_use_matches(struct program *p, unsigned target, bool by_path);
/* Selects a cgroup that the target does not have yet, and those beneath it. Returns -ENOSPC past
 * MAX_MATCHES_OF_TARGET or MAX_MATCHES. */
int selectors_add_match(struct program *p, unsigned target, uint64_t id);
void selectors_drop_match(struct program *p, unsigned target, uint64_t id);

/* These select the matching processes and their descendants: those that are running now and, while
 * HOOKS_MEMBERS is attached, those that start later. */
int selectors_add_pid(struct program *p, unsigned target, pid_t pid);
int selectors_add_comm(struct program *p, unsigned target, const char *comm);
/* Selects a program by its real path, or by its being started as `given_path`. A later call
 * replaces the real path, but the processes that have already matched stay selected. */
int selectors_set_exe(struct program *p, unsigned target, const char *given_path,
		      const char *real_path);

/* Sets how much memory the processes of all pid, comm and exe targets may take. Until this is
 * called, no process is selected. */
void selectors_limit_members(struct program *p, size_t bytes);
/* Scans all tasks for the processes that were refused for lack of room, if there is room now.
 * Returns whether it scanned. */
bool selectors_rescan_refused(struct program *p);
/* Returns whether any of the target's processes were left out for lack of room since the last
 * call. */
bool selectors_take_refusal(struct program *p, unsigned target);

/* Removes all of the target's selectors and members, so that its number can be reused. */
void selectors_remove(struct program *p, unsigned target);

/* Appends a struct program_record (bpf/select/programs.h) for each process of a target that may be
 * a service's own program. */
int selectors_list_programs(struct program *p, GByteArray *records);
