/* Opens the very file that a process has mapped. Its path alone may by now lead to another file, or
 * to none, or to something else again in our own mount namespace. Every call blocks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "track/files/foreign.h"

struct wanted_file {
	uint64_t start, end, inode;
	const char *path;
	int64_t mapped_wall_ns;
};

#define MAX_ANCESTORS 4

/* The parent first; 0 for those that we did not see fork. */
struct ancestors {
	pid_t pids[MAX_ANCESTORS];
};

/* Where a file is looked for, in this order. A process that has ended probably had its ancestors'
 * root, and if it never called exec, their mappings. */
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
	struct foreign_info found; /* Of the file that was opened last. */
};

/* Opens FIND_IN_PROCESS; the other places are opened if they are needed. */
struct file_finder file_finder_start(pid_t pid, pid_t tid, const struct ancestors *ancestors);
void file_finder_end(struct file_finder *f);

/* Returns a descriptor for track/files/foreign.h, and in *ret_root_fd one for the root that its
 * path is under. The error is -ENOENT, or trouble. */
int file_finder_open(struct file_finder *f, const struct wanted_file *wanted, int *ret_root_fd);
