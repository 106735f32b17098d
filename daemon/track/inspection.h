/* One look at a sampled process from outside: its mappings if it was running before we followed it,
 * the files that it has mapped, and what its runtimes need to know. A process has one inspection at
 * a time. inspection_run() blocks and touches nothing that the event loop may, so a worker thread
 * calls it. */
#pragma once

#include "track/elf_client/elf_job.h"
#include "track/process.h"

struct inspection;

/* Covers `space`, the process's at some moment. `tid` is a thread that was running then, or 0. */
struct inspection *inspection_new(struct process *process, struct space *space, pid_t tid,
				  void *const runtimes_shared[MAX_RUNTIMES]);
/* Has it open a file again whose object is known. */
void inspection_reopen(struct inspection *i, const struct mapping *m);
/* What it takes while it waits for a thread. */
size_t inspection_bytes(const struct inspection *i);
void inspection_run(struct inspection *i, const struct elf_options *options);
/* Applies what was found and frees the inspection. The process table is up to date with the side
 * band, so an exec that overtook the inspection is known. What met trouble is left to a later
 * one, and the process's `trouble` says so. */
void inspection_finish(struct inspection *i, struct processes *all, GHashTable *objects);
