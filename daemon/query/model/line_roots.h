/* Keeps track of the processes through which a client can reach the files of programs that had
 * another root folder than profd, such as containers.
 *
 * One path means different files in different containers, so a line has text only if all programs
 * that named it are taken to have had the same files. Such programs form a *tree*: the containers
 * of one service and image, or outside containers a program and its forks. */
#pragma once

#include <jansson.h>

#include "store/slot/slot.h"

#define LINE_ROOTS_NONE 0
#define LINE_ROOTS_SEVERAL UINT64_MAX

struct line_roots;

struct line_roots *line_roots_new(void);
void line_roots_free(struct line_roots *r);

/* Notes that the thread ran at that time. Returns its tree, or LINE_ROOTS_NONE. */
uint64_t line_roots_add(struct line_roots *r, const struct slot_tables *t, uint32_t thread,
			int64_t seen_wall_ns);
/* Returns the `root` of a source cell, for a line of this tree whose owners combine to `owner`. */
json_t *line_roots_describe(struct line_roots *r, uint64_t tree, const struct slot_owner *owner);
