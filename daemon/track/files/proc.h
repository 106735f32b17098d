/* Reads other processes' entries in /proc. That can block on the process's locks, so it is for
 * worker threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Opens the /proc folder of a process or thread, and returns the descriptor. */
int proc_open(pid_t id);
/* Opens the /proc folder of a thread that still has the process's memory, and returns the
 * descriptor. Once the main thread has exited, the process's own folder shows no memory, so `tid`
 * is tried next, and then all the other threads. */
int proc_open_living(pid_t pid, pid_t tid);

struct proc_map {
	uint64_t start, end, offset, inode;
	/* The path as the process itself would name the file, or "" for anonymous memory. Equal
	 * paths share one GRefString. */
	char *path;
	bool follows_gap; /* One or more mappings just before this one were left out. */
	bool is_copy;     /* It is a copy of that part of the file (track/code/moved_code.h). */
	/* For anonymous memory: the mappings of files that are listed just before and after it,
	 * executable or not, as struct proc_map; or NULL. */
	GArray *neighbours;
};

/* Returns whether a mapping is memory of the process's own. Huge pages and shared memory have a
 * path and an inode, but no file that was ever on a disk. */
bool proc_map_is_anonymous(const char *path, uint64_t inode);

/* Reads the process's executable mappings into an array of struct proc_map, which takes less than 3
 * MiB. If there are too many, repeated mappings of one file and mappings with long paths are left
 * out first. */
int proc_read_maps(int proc_fd, GArray **ret);
/* Parses the text of a maps file. `root` is the process's root as the file's reader sees it, and is
 * stripped from the paths. */
GArray *proc_parse_maps(char *text, const char *root);

struct proc_identity {
	pid_t inner_pid; /* The pid in the process's own pid namespace. */
	uid_t uid;
	gid_t gid;
	/* It has a capability that overrides the modes of files, within its user namespace. */
	bool overrides_modes;
};

int proc_read_identity(int proc_fd, struct proc_identity *ret);
/* Returns the id that one of the process's threads has in its own pid namespace. */
pid_t proc_read_inner_tid(int proc_fd, pid_t tid);
