/* Makes unwind tables and symbol files, by having the sandboxed profd-elf read an object and
 * checking its output. Every call blocks until its helpers have exited, so it belongs on a worker
 * thread. Several may run at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/os/spawn.h"
#include "store/slot/slot.h"
#include "track/files/foreign.h"

struct elf_options {
	const struct credentials *run_as;   /* NULL if the daemon is not root. */
	const char *const *debug_dirs;      /* Ends with NULL. */
	const char *const *debuginfod_urls; /* Ends with NULL. */
	/* Once this descriptor is readable, jobs kill their helper and return -ECANCELED. It may be
	 * -1. */
	int cancel_fd;
};

/* The object that a job reads. */
struct elf_source {
	int fd;           /* Other jobs share this descriptor, so its file position is not used. */
	int root_fd;      /* The root of a process that maps the object, or -1. */
	const char *path; /* The object's path under that root, or "[vdso]". */
	/* For a file on overlayfs, `inode` is the inode in the underlying layer, which other
	 * containers may share. If the container writes to the file, fd comes to refer to a copy,
	 * and jobs fail with -ESTALE. */
	bool is_layered;
	struct foreign_inode inode;
	/* If this is not 0, debug files under root_fd count only if they have not changed since. */
	int64_t unchanged_since_ns;
};

/* Checks that the source's fd still refers to its inode. Returns 0, -ESTALE, or a transient
 * error. */
int elf_source_check(const struct elf_source *source);

/* Makes and validates the object's unwind table (bpf/shared/unwind_table.h). Returns -EFBIG if the
 * table would be larger than max_bytes. */
int elf_job_unwind(const struct elf_options *options, const struct elf_source *source,
		   size_t max_bytes, GBytes **ret);

/* Writes the object's symbol file into the folder symbols_fd, using all the debug data on this
 * host. If profd-elf cannot parse everything, the best result is saved, even a file with no names.
 * If a transient error prevented the search for debug data, the rest is saved and that error is
 * returned.
 *
 * Returns ELF_JOB_PRIVATE if the object is shared between containers, and its names may have come
 * from one container's own debug files. Such a symbol file must not be reused for other targets. */
#define ELF_JOB_PRIVATE 1
int elf_job_symbols(const struct elf_options *options, const struct elf_source *source,
		    int symbols_fd, const struct object_id *id);

/* Looks again for debug data for each symbol file in symbols_fd that lacks it, and rewrites the
 * file if some is found. The objects themselves need not exist any more. This is cheap if nothing
 * is new. With `fetch`, it asks the debuginfod servers too. Returns the number of files that
 * changed. */
int elf_job_improve(const struct elf_options *options, int symbols_fd, bool fetch);
/* Does so for one object, and also searches the image of the container in which `pid` runs. What
 * the container has written does not count, since the names serve all that share the object. */
int elf_job_improve_from_image(const struct elf_options *options, int symbols_fd,
			       const struct object_id *id, pid_t pid);
