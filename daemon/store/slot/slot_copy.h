/* Copies entries from one slot's tables to another's, with all that they refer to. */
#pragma once

#include "store/slot/slot.h"

struct slot_copy {
	const struct slot_tables *from;
	struct slot_tables *to;
	GArray *copies;  /* uint32_t: for each node of `from`, the index of its copy, or 0. */
	GArray *pending; /* uint32_t: nodes that wait for their parents to be copied. */
};

/* Starts copying from `from` to `to`. *c must be zeroed, or have been started before. Both tables
 * are borrowed, and `from` must not change while it is copied from. */
void slot_copy_start(struct slot_copy *c, const struct slot_tables *from, struct slot_tables *to);
/* Switches to new destination tables. It does not touch `from`, which may already have been
 * freed. */
void slot_copy_redirect(struct slot_copy *c, struct slot_tables *to);
void slot_copy_clear(struct slot_copy *c);

/* Each returns the index of the copy. */
uint32_t slot_copy_string(struct slot_copy *c, uint32_t string);
uint32_t slot_copy_node(struct slot_copy *c, uint32_t leaf);
uint32_t slot_copy_thread(struct slot_copy *c, uint32_t thread);
