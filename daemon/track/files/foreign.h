/* The files of profiled programs, which may lie on a mount that has stopped answering.
 *
 * A thread is not enough to keep such a mount away from the daemon. One that waits for FUSE cannot
 * be killed, and keeps the whole process from ending. And FUSE sends a request whenever an open
 * file is closed, which starting any helper does to every descriptor that the daemon has. So the
 * daemon never opens these files. It holds O_PATH descriptors, which no file system hears of, and
 * the helper profd-files does each access and can be left behind (track/files/stall.h).
 *
 * Every call blocks, so it is for worker threads, and fails with -ETIMEDOUT at the deadline. Errors
 * that may pass are also kept as the thread's trouble (track/files/trouble.h). Descriptors are
 * closed with close_later() on the event loop, and as usual elsewhere. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum foreign_flag {
	/* The path is resolved as a process with dir_fd as its root would: neither ".." nor a
	 * symlink leads outside. */
	FOREIGN_IN_ROOT = 1 << 0,
	FOREIGN_NOFOLLOW = 1 << 1, /* The last part of the path must not be a symlink. */
	FOREIGN_FOLDER = 1 << 2, /* A folder is wanted. Otherwise only a regular file is opened. */
	FOREIGN_IDENTIFY = 1 << 3, /* Fill in all of struct foreign_info, and not only `st`. */
	FOREIGN_UNSEEN = 1 << 4,   /* Take whatever is there, and fill in nothing. */
};

struct foreign_inode {
	uint64_t device, number;
};

struct foreign_info {
	struct stat st;
	bool is_elf;     /* By its first bytes alone. */
	bool is_layered; /* It is seen through overlayfs. */
	/* The inode that holds its data. Each overlay shows the same one as an inode of its own. */
	struct foreign_inode inode;
};

/* Returns an O_PATH descriptor. `flags` is a set of enum foreign_flag. ret_info may be NULL. */
int foreign_open(int dir_fd, const char *path, unsigned flags, struct foreign_info *ret_info);

/* Whether the descriptor is such a one. The next three also take files that are open. */
bool foreign_is(int fd);
int foreign_stat(int fd, struct stat *ret);
int foreign_identify(int fd, struct foreign_info *ret);
/* Like pread(), but returns the error. The count is short only at the end of the file. */
ssize_t foreign_read(int fd, void *buffer, size_t size, off_t offset);

/* Reads a process's memory, where a page may have to come from a file, or the lock be held by a
 * thread that waits for one. The count is short at the first page that cannot be read. */
ssize_t foreign_read_memory(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address);

/* Like file_read_fd(). */
int foreign_read_all(int fd, size_t max_size, char **ret);
/* The names in a folder, but at most max_names. The caller g_strfreev()s them. */
int foreign_list(int fd, size_t max_names, char ***ret);
/* Like realpath(). The caller g_free()s *ret. */
int foreign_real_path(const char *path, char **ret);

static inline bool foreign_inode_equal(struct foreign_inode a, struct foreign_inode b)
{
	return a.device == b.device && a.number == b.number;
}

/* Names the BPF program of bpf/task/mapped_inode.h, without which an overlay's inode counts as the
 * real one. The descriptor is borrowed until foreign_stop(). */
void foreign_use_inode_program(int fd);
/* Ends the helpers, and makes every later call fail with -ECANCELED. */
void foreign_stop(void);
