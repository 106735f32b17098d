/* Gives access to "foreign" files: those of profiled programs, which may be on a mount that has
 * stopped answering.
 *
 * A worker thread is not enough to protect the daemon from such a mount. A thread that waits for
 * FUSE cannot be killed, and keeps the whole process from exiting. FUSE also sends a request
 * whenever an open file is closed, and starting any helper closes the child's copy of every
 * descriptor that the daemon has. So the daemon never opens these files. It holds only O_PATH
 * descriptors, which do not involve the file system. The helper profd-files performs each access,
 * and can be abandoned if it hangs (track/files/stall.h).
 *
 * Every call blocks, so it belongs on a worker thread, and fails with -ETIMEDOUT at the deadline.
 * Transient errors are also recorded for the thread (track/files/trouble.h). On the event loop,
 * close the descriptors with close_later(); elsewhere, close them as usual. */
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
	FOREIGN_UNSEEN = 1 << 4,   /* Accept any type of file, and do not examine it. */
	FOREIGN_AS_USER = 1 << 5,  /* Only for foreign_open_as(). */
};

struct foreign_inode {
	uint64_t device, number;
};

struct foreign_info {
	struct stat st;
	bool is_elf;     /* Judged only by the file's first four bytes. */
	bool is_layered; /* The file is seen through overlayfs. */
	bool is_local;   /* Its file system is one that keeps a file's attributes in memory. */
	/* The inode that holds the file's data. For a layered file this is the inode in the layer,
	 * which each overlay presents as a different inode of its own. */
	struct foreign_inode inode;
};

/* Returns an O_PATH descriptor. `flags` is a set of enum foreign_flag. ret_info may be NULL. */
int foreign_open(int dir_fd, const char *path, unsigned flags, struct foreign_info *ret_info);
/* Opens a regular file under a root, but fails with -EPERM unless the modes and ACLs on the way let
 * that user and group read it (base/os/rights.h). */
int foreign_open_as(int root_fd, const char *path, uid_t uid, gid_t gid,
		    struct foreign_info *ret_info);
/* Looks the path up in the kernel's dentry cache alone, so it cannot block. It does not examine the
 * file, and fails with -EAGAIN if the cache has no answer. */
int foreign_open_cached(int dir_fd, const char *path, unsigned flags);

/* Returns whether this is an O_PATH descriptor, as foreign_open() returns. The next three functions
 * also accept ordinary open descriptors. */
bool foreign_is(int fd);
int foreign_stat(int fd, struct stat *ret);
int foreign_identify(int fd, struct foreign_info *ret);
/* Like pread(), but returns a negative errno. The count is short only at the end of the file. */
ssize_t foreign_read(int fd, void *buffer, size_t size, off_t offset);

/* Reads a process's memory. That can stall too: a page may have to be read from a file, or a thread
 * that is waiting for a file may hold the process's mmap lock. The count is short at the first page
 * that cannot be read. */
ssize_t foreign_read_memory(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address);
/* Likewise, but succeeds as long as either the main thread or the thread `tid` lives. */
ssize_t foreign_read_process(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address);

/* Reads a whole file, like file_read_fd(). */
int foreign_read_all(int fd, size_t max_size, char **ret);
/* Lists up to max_names entries of a folder. The caller g_strfreev()s *ret. */
int foreign_list(int fd, size_t max_names, char ***ret);
/* Like realpath(). The caller g_free()s *ret. */
int foreign_real_path(const char *path, char **ret);

static inline bool foreign_inode_equal(struct foreign_inode a, struct foreign_inode b)
{
	return a.device == b.device && a.number == b.number;
}

/* Sets the BPF program (bpf/task/mapped_inode.h) that finds the real inode behind an overlayfs
 * file. Without it, the overlay's inode is taken as the real one. The descriptor is borrowed until
 * foreign_stop(). */
void foreign_use_inode_program(int fd);
/* Ends the helpers, and makes every later call fail with -ECANCELED. */
void foreign_stop(void);
