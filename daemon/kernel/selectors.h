/* Tells BPF which tasks belong to which target. */
#pragma once

#include <sys/types.h>

#include "kernel/program.h"

/* The cgroup at that path, now or whenever it is made, and all beneath it. */
int selectors_add_cgroup_path(struct program *p, unsigned target, const char *path);
/* Of the target's cgroup ids, keeps only this one, and later ones that BPF has added; 0 keeps none.
 */
int selectors_set_cgroup_id(struct program *p, unsigned target, uint64_t id);

/* Each takes in the processes that match and their descendants: those running now and, while the
 * member hooks are attached, those to come. */
int selectors_add_pid(struct program *p, unsigned target, pid_t pid);
int selectors_add_comm(struct program *p, unsigned target, const char *comm);
/* A program matches by its real path, or by being started as `given_path`. A further call puts
 * another real path in the place of the first, and the processes that have matched stay. */
int selectors_set_exe(struct program *p, unsigned target, const char *given_path,
		      const char *real_path);

/* Sets how much memory the processes of all those targets may take. Until then, none is taken in.
 */
void selectors_limit_members(struct program *p, size_t bytes);
/* Looks again for the processes that were refused, if there is room for them now. That takes a scan
 * of all tasks; returns whether it did. */
bool selectors_mend(struct program *p);
/* Whether the target has lacked processes, for want of room, since the last call. */
bool selectors_take_lack(struct program *p, unsigned target);

/* Leaves no trace of the target, so that its number can serve another. */
void selectors_remove(struct program *p, unsigned target);
