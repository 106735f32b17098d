/* What the readers and the writer of a target's folder both do. */
#pragma once

#include "store/pack.h"

/* Opens a folder, never through a symlink. Returns the descriptor. */
int folder_open(int parent_fd, const char *name);

/* Calls `visit` with every name but "." and "..". It may remove the entry that it is given. */
int folder_list(int dir_fd, void (*visit)(int dir_fd, const char *name, void *context),
		void *context);

/* Opens the slot file of that number. -EBADMSG if it holds another slot or is no regular file. */
int folder_read_slot(int dir_fd, uint64_t number, struct pack **ret);

/* Sorts an array of uint64_t. */
void folder_sort_numbers(GArray *numbers);
