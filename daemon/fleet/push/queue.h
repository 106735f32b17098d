/* A target's folder is its queue. This looks at what it holds, beside the place that was reached.
 */
#pragma once

#include "store/fleet/fleet_cursor.h"

struct queue {
	uint64_t first_slot; /* The oldest that is there; end_slot if none is. */
	uint64_t end_slot; /* Above every number in use, also of slots that retention has taken. */
	bool has_unsent;   /* A slot from the place on is there. */
	/* Numbers that were sent now stand for other slots, as after a reset. */
	bool was_renumbered;
	bool is_all_new; /* Every slot is younger than the one that was sent last. */
};

int queue_inspect(int folder_fd, const struct fleet_place *place, struct queue *ret);

/* The names of the targets that have a folder in the root, sorted. */
int queue_list_targets(int root_fd, GPtrArray **ret);
