/* The pusher has no queue of its own: it reads the slots from each target's folder. This module
 * compares what the folder holds with the place that the pusher has reached.
 *
 * Slot numbers alone are not enough for that, because they start again when a target is reset. So
 * the place also has the start time of the slot that was sent last. The target was renumbered if
 * its numbers end below the place, or if the times of its slots contradict that start time. */
#pragma once

#include "store/fleet/fleet_cursor.h"

struct queue {
	uint64_t first_slot; /* The oldest slot in the folder, or end_slot if there is none. */
	uint64_t end_slot;   /* Above every number in use, even of slots that retention deleted. */
	bool has_unsent;     /* The folder has a slot at or after the place. */
	/* Numbers that were sent now stand for other slots, as after a reset. */
	bool was_renumbered;
	bool is_all_new; /* Every slot is younger than the one that was sent last. */
};

int queue_inspect(int folder_fd, const struct fleet_place *place, struct queue *ret);

/* Lists the names of the targets that have a folder in the root, sorted. */
int queue_list_targets(int root_fd, GPtrArray **ret);
