/* Opens exactly the file that a process has mapped. The path alone is not enough: it may since have
 * been deleted or replaced, and may mean another file in the daemon's mount namespace.
 *
 * The best way is the process's /proc/PID/map_files, which works even for a deleted file. Next
 * comes the path under the process's root, which is accepted only if the inode number matches and
 * the file has not changed since it was mapped. A short-lived process may be gone by then, so the
 * same is tried through its ancestors, and finally the path under the roots of init and of the
 * daemon. A file that another process has just mapped is found more cheaply
 * (track/files/recent_files.h). Every call blocks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "track/files/foreign.h"

struct wanted_file {
	uint64_t start, end, inode;
	const char *path;
	/* When the file was mapped, or INT64_MAX if that is unknown. */
	int64_t mapped_wall_ns;
	/* The range holds a copy, so the file is mapped elsewhere. The caller compares the two. */
	bool is_copied;
};

#define MAX_ANCESTORS 4

/* A process's nearest ancestors, parent first. An entry is 0 if we did not see that fork. */
struct ancestors {
	pid_t pids[MAX_ANCESTORS];
};

/* The processes through which a file is looked for, in order. A process that has exited probably
 * had the same root as its ancestors and, if it never called exec, the same mappings. */
enum {
	FIND_IN_PROCESS,
	FIND_IN_ANCESTORS,
	FIND_IN_INIT = FIND_IN_ANCESTORS + MAX_ANCESTORS,
	FIND_IN_SELF,
	N_FIND_PLACES
};

struct file_finder {
	struct file_place {
		pid_t pid, tid;
		bool opened;
		int proc_fd, root_fd; /* Negative if the process is gone. */
		GArray *maps;
	} places[N_FIND_PLACES];
	struct foreign_info found; /* Describes the file that was opened last. */
};

/* Opens FIND_IN_PROCESS; the other places are opened if they are needed. */
struct file_finder file_finder_start(pid_t pid, pid_t tid, const struct ancestors *ancestors);
void file_finder_end(struct file_finder *f);

/* Finds the file, and returns an O_PATH descriptor for use with track/files/foreign.h. *ret_root_fd
 * is set to a descriptor of the root that the path is under. Fails with -ENOENT, or with a
 * transient error (track/files/trouble.h). */
int file_finder_open(struct file_finder *f, const struct wanted_file *wanted, int *ret_root_fd);
/* Opens the file of exactly that mapping, if it has that inode or `inode` is 0. */
int file_finder_open_mapped(int proc_fd, uint64_t start, uint64_t end, uint64_t inode,
			    struct foreign_info *info);
