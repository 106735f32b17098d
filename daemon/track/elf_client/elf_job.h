/* Has the sandboxed profd-elf read an object, and checks what comes back. Every call blocks until
 * its helpers have ended, so it belongs on a worker thread; several may run at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/os/spawn.h"
#include "store/slot/slot.h"
#include "track/files/foreign.h"

struct elf_options {
	const struct credentials *run_as;   /* NULL if the daemon is not root. */
	const char *const *debug_dirs;      /* Ends with NULL. */
	const char *const *debuginfod_urls; /* Likewise. */
	int cancel_fd; /* Once it is readable, jobs kill their helper and return -ECANCELED. Or -1.
			*/
};

struct elf_source {
	int fd;           /* Shared with other jobs: its position is not used. */
	int root_fd;      /* The root of a process that maps the object, or -1. */
	const char *path; /* Under that root, or "[vdso]". */
	/* For a file on overlayfs: the inode in the layer, which other containers may share. If fd
	 * has come to show another, since the container has written to it, jobs fail with -ESTALE.
	 */
	bool is_layered;
	struct foreign_inode inode;
};

/* 0, or -ESTALE, or trouble. */
int elf_source_check(const struct elf_source *source);

/* The object's unwind table (bpf/shared/unwind_table.h), validated. -EFBIG past max_bytes. */
int elf_job_unwind(const struct elf_options *options, const struct elf_source *source,
		   size_t max_bytes, GBytes **ret);

/* Writes the object's symbol file into symbols_fd, with all the debug data that is on this host.
 * An object that defeats the worker gets the most that can be had, down to a file with no names.
 * If debug data could not be looked for, the rest is saved and the error is that trouble. Returns
 * ELF_JOB_PRIVATE if a container may have had a say in the names of a file that others share. */
#define ELF_JOB_PRIVATE 1
int elf_job_symbols(const struct elf_options *options, const struct elf_source *source,
		    int symbols_fd, const struct object_id *id);

/* Looks again for debug data for the files in symbols_fd that lack it, and rewrites those for which
 * there is some; the objects themselves need not exist any more. Cheap if nothing is new. With
 * `fetch`, asks the debuginfod servers too. Returns how many files changed. */
int elf_job_improve(const struct elf_options *options, int symbols_fd, bool fetch);
