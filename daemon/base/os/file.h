/* Helpers to read, write and safely open files, mostly relative to a folder's descriptor. All of
 * them block. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int file_write_all(int fd, const void *data, size_t size);

/* Writes the file `name` atomically, by renaming a temporary file whose name starts with ".tmp-".
 * Its mode is 0640. With `durable`, the data and the folder are synced. */
int file_write_atomic(int dir_fd, const char *name, const void *data, size_t size, bool durable);

/* Reads until end of file, which also works in /proc. Returns -EFBIG if there are more than
 * max_size bytes. A NUL follows the data and is not counted in *ret_size. ret_size may be NULL. The
 * caller g_free()s *ret. */
int file_read_fd(int fd, size_t max_size, char **ret, size_t *ret_size);
int file_read(int dir_fd, const char *name, size_t max_size, char **ret, size_t *ret_size);

/* Returns the descriptor of an anonymous file that holds the data, positioned at its start. */
int file_from_memory(const void *data, size_t size);

/* Opens a regular file for reading as a process with that root would see it: neither ".." nor a
 * symlink leads outside, and a FIFO or device is never opened. Returns the descriptor. */
int file_open_in_root(int root_fd, const char *path);
/* Like file_open_in_root(), but fails if the last component of the path is a symlink. */
int file_open_in_root_nofollow(int root_fd, const char *path);
/* Returns an O_PATH descriptor from openat2(). `flags` are further O_* flags, and `resolve` holds
 * RESOLVE_* flags. */
int file_open_path(int dir_fd, const char *path, uint64_t flags, uint64_t resolve);
/* Opens for reading the file that an O_PATH descriptor points to. Returns the new descriptor, or
 * -EBADFD if it is not a regular file. */
int file_reopen_regular(int path_fd);

/* Removes a folder and all beneath it, following no symlink. */
int file_remove_tree(const char *path);
