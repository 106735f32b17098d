/* An inspection examines a sampled process from outside. It reads the process's mappings if they
 * are not fully known, opens the files that it has mapped, reads the code that is wanted of it, and
 * collects what its runtimes need.
 *
 * All of that can block, so an inspection has three phases. inspection_new() runs on the event
 * loop, and copies what the work needs. inspection_run() runs on a worker thread, and touches
 * nothing that the event loop may change. inspection_finish() applies the results, on the event
 * loop again. The process may have exited or called exec by then. A process has at most one
 * inspection at a time. */
#pragma once

#include "track/code/code_pages.h"
#include "track/elf_client/elf_job.h"
#include "track/process.h"

struct inspection;

/* Prepares an inspection of the files in `space`, which is the process's mappings at some moment.
 * `tid` is a thread that was running then, or 0. */
struct inspection *inspection_new(struct process *process, struct space *space, pid_t tid,
				  struct code_pages *code_pages,
				  void *const runtimes_shared[MAX_RUNTIMES]);
/* Also has the inspection reopen the file of a mapping whose object is already known. */
void inspection_reopen(struct inspection *i, const struct mapping *m);
/* Returns the memory that the inspection takes while it waits for a worker thread. */
size_t inspection_bytes(const struct inspection *i);
void inspection_run(struct inspection *i, const struct elf_options *options);
/* Applies the results and frees the inspection. The process table must be up to date with the side
 * band, so that an exec during the inspection is noticed. Work that failed with a transient error
 * is left to a later inspection, and the process's `trouble` is set. */
void inspection_finish(struct inspection *i, struct processes *all, GHashTable *objects);
