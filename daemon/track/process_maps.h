/* Keeps processes' mappings right where the side band cannot: for one that is older than our
 * records, after records were lost, and when there is no room for all. The remedy is always the
 * same. The space is made incomplete, and /proc is read when a sample needs it. */
#pragma once

#include "track/process.h"

/* Takes in a mapping that the side band reports; `range` has no file yet. */
void processes_add_mapping(struct processes *all, pid_t pid, struct mapping range, const char *path,
			   uint64_t inode);

/* Takes in what proc_read_maps() found, in a reading that began at that time. `maps` is NULL if
 * that failed, or if the process had ended by then. */
void processes_take_maps(struct processes *all, struct process *p, const GArray *maps,
			 uint64_t time_ns);

/* Records were lost, from about `time_ns` up to `now_ns` at the latest. A process that has been
 * sampled keeps its files, its names and what BPF knows of it; the others are forgotten. */
void processes_doubt(struct processes *all, uint64_t time_ns, uint64_t now_ns);

/* Keeps the table within all->max_bytes, at the cost of the largest and idlest processes. It is
 * cheap unless much has been added. Borrowed processes and spaces may be gone afterwards. */
void processes_make_room(struct processes *all, uint64_t now_ns);

/* The complete space that is known for a sample of that time which has none of its own, or NULL. */
struct space *process_space_at(const struct process *p, uint64_t time_ns);
/* Whether such a sample may have /proc read for it. Each does so once at most. */
bool process_may_read_maps(const struct process *p, uint64_t time_ns);
/* A sentence for a stack that ends in unknown code, if that may be for lack of room; or NULL. */
const char *process_maps_note(const struct process *p, enum stack_end end);
