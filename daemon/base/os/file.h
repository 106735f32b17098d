/* Whole-file reads and writes, relative to a folder's descriptor. All of them block. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int file_write_all(int fd, const void *data, size_t size);

/* Makes `name` appear whole, by rename from a temporary name that starts with ".tmp-". Its mode is
 * 0640. With `durable`, the data and the folder are synced. */
int file_write_atomic(int dir_fd, const char *name, const void *data, size_t size, bool durable);

/* Reads to the end, which also works in /proc. -EFBIG past max_size. A NUL follows the data and is
 * not counted in *ret_size, which may be NULL. The caller g_free()s *ret. */
int file_read_fd(int fd, size_t max_size, char **ret, size_t *ret_size);
int file_read(int dir_fd, const char *name, size_t max_size, char **ret, size_t *ret_size);

/* An anonymous file that holds the data, positioned at its start. Returns the descriptor. */
int file_from_memory(const void *data, size_t size);

/* Opens a regular file for reading as a process with that root would see it: neither ".." nor a
 * symlink leads outside, and a FIFO or device is never opened. Returns the descriptor. */
int file_open_in_root(int root_fd, const char *path);
/* The same, unless the last part of the path is a symlink. */
int file_open_in_root_nofollow(int root_fd, const char *path);
/* An O_PATH descriptor from openat2(), with further flags of both its kinds. */
int file_open_path(int dir_fd, const char *path, uint64_t flags, uint64_t resolve);
/* Opens for reading what an O_PATH descriptor points to, if that is a regular file. */
int file_reopen_regular(int path_fd);

/* Removes a folder and all beneath it, following no symlink. */
int file_remove_tree(const char *path);
