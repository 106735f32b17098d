/* What the readers and the writer of a target's folder both do. */
#pragma once

#include "store/folder/layout.h"
#include "store/pack/pack.h"

#define FOLDER_MODE 0750
#define FOLDER_TEMPORARY_PREFIX ".tmp-"

/* Opens a folder, never through a symlink. Returns the descriptor. */
int folder_open(int parent_fd, const char *name);
/* The same, and makes it first if it is not there. */
int folder_make(int parent_fd, const char *name);

/* Whether file_write_atomic() gives such names. Seen at startup, they are what a crash left. */
bool folder_is_temporary(const char *name);
/* The space allocated to a file, or 0 if it is not there. */
uint64_t folder_file_bytes(int dir_fd, const char *name);

/* Calls `visit` with every name but "." and "..". It may remove the entry that it is given. */
int folder_list(int dir_fd, void (*visit)(int dir_fd, const char *name, void *context),
		void *context);

/* Reads a regular file, and waits for no FIFO. -EBADMSG if it is something else, or too large. */
int folder_read(int dir_fd, const char *name, GBytes **ret);
/* As file_write_atomic(). */
int folder_write(int dir_fd, const char *name, GBytes *bytes, bool durable);
/* -EBADMSG if the file holds other slots than its name says. */
int folder_read_pack(int dir_fd, const struct slot_file *file, struct pack **ret);

/* Sorts an array of struct slot_file by first slot, each file before those that it covers. */
void folder_sort_files(GArray *files);
