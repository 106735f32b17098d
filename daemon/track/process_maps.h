/* Keeps a process's mappings correct where the side band's records are not enough: for a process
 * that is older than the recording, after records were lost, and when memory is short.
 *
 * The remedy is the same in each case. The process gets an empty space that is marked incomplete,
 * and /proc is read only when a sample needs the mappings. Records that arrive meanwhile go into
 * the new space, and are laid over what /proc reports. After lost records, the old space is kept as
 * `former`, because it is still right for the samples from before the loss. Reading /proc for every
 * process instead would mostly be wasted on processes that are never sampled. */
#pragma once

#include "track/process.h"

/* Adds a mapping that the side band reports. range.file need not be set. */
void processes_add_mapping(struct processes *all, pid_t pid, struct mapping range, const char *path,
			   uint64_t inode);

/* Completes the process's space with the result of a proc_read_maps() that began at time_ns. `maps`
 * is NULL if the read failed, or if the process had ended by then. */
void processes_take_maps(struct processes *all, struct process *p, const GArray *maps,
			 uint64_t time_ns);

/* Handles a loss of side band records, from about `time_ns` up to `now_ns` at the latest. A process
 * that has been sampled gets an incomplete space, but keeps its files, its names and what BPF knows
 * of it. All other processes are forgotten. */
void processes_doubt(struct processes *all, uint64_t time_ns, uint64_t now_ns);

/* Keeps the table within all->max_bytes by evicting the largest and idlest processes or their
 * mappings. It is cheap unless much has been added. Borrowed processes and spaces may be freed. */
void processes_make_room(struct processes *all, uint64_t now_ns);

/* Returns a complete space that is valid for a sample taken at time_ns, or NULL if none is known.
 * It is for samples whose own space is incomplete. */
struct space *process_space_at(const struct process *p, uint64_t time_ns);
/* Returns whether /proc may be read for such a sample. Each sample causes at most one read. */
bool process_may_read_maps(const struct process *p, uint64_t time_ns);
/* Returns a note for reports if a stack may have ended in unknown code because mappings were
 * dropped or left out. Otherwise returns NULL. */
const char *process_maps_note(const struct process *p, enum stack_end end);
