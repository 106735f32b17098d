/* Reads other processes' entries in /proc. That can block on the process's locks, so it is for
 * worker threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The folder of a process or thread. Returns the descriptor. */
int proc_open(pid_t id);
/* The folder of a thread that still has the process's memory: `tid` if it does. Once the first
 * thread has exited, the process's own folder shows none. Returns the descriptor. */
int proc_open_living(pid_t pid, pid_t tid);

struct proc_map {
	uint64_t start, end, offset, inode;
	/* As the process itself would name the file; "" for anonymous memory. Equal ones are one
	 * GRefString. */
	char *path;
	bool follows_gap; /* Mappings before it were left out. */
};

/* The executable mappings, as struct proc_map, in less than 3 MiB. Where there are too many,
 * further mappings of one file and those with long paths are left out first. */
int proc_read_maps(int proc_fd, GArray **ret);
/* From the text of a maps file. `root` is the process's root as the reader saw it. */
GArray *proc_parse_maps(char *text, const char *root);

struct proc_identity {
	pid_t inner_pid; /* In the process's own pid namespace. */
	uid_t uid;
};

int proc_read_identity(int proc_fd, struct proc_identity *ret);
