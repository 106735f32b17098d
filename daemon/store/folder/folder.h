/* File operations on a target's folder that are shared by its readers and its writer. */
#pragma once

#include "store/folder/layout.h"
#include "store/pack/pack.h"

#define FOLDER_MODE 0750
#define FOLDER_TEMPORARY_PREFIX ".tmp-"

/* Opens a folder, never through a symlink. Returns the descriptor. */
int folder_open(int parent_fd, const char *name);
/* Like folder_open(), but creates the folder if it does not exist. */
int folder_make(int parent_fd, const char *name);

/* Returns whether this is the name of a temporary file, such as file_write_atomic() makes. One that
 * is found at startup was left by a crash. */
bool folder_is_temporary(const char *name);
/* Returns the disk space allocated to a file, or 0 if the file does not exist. */
uint64_t folder_file_bytes(int dir_fd, const char *name);

/* Calls `visit` with every name but "." and "..". `visit` may remove the entry that it is given. */
int folder_list(int dir_fd, void (*visit)(int dir_fd, const char *name, void *context),
		void *context);

/* Reads a whole regular file, and never blocks on a FIFO. Returns -EBADMSG if the name is not a
 * regular file, or if the file is too large. */
int folder_read(int dir_fd, const char *name, GBytes **ret);
/* Writes a file with file_write_atomic(). */
int folder_write(int dir_fd, const char *name, GBytes *bytes, bool durable);
/* Reads and opens a slot file or a pack. Returns -EBADMSG if its slots do not match its name. */
int folder_read_pack(int dir_fd, const struct slot_file *file, struct pack **ret);

/* Sorts an array of struct slot_file by first slot, each file before those that it covers. */
void folder_sort_files(GArray *files);
