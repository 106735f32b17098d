/* Divides a slot among the instances of services that it recorded. Each share becomes a row of the
 * table `shares`, so that a query for one service need not read the rows of whole hosts. */
#pragma once

#include "store/slot/slot.h"

struct share_value {
	const char *name; /* A vital, or FLEET_EVENT_PREFIX and the kind of an event. */
	uint64_t amount;
};

struct share {
	/* The instance's labels. With "", the share has the target's own vitals, the events of all
	 * its instances, and no samples. */
	const char *labels;
	/* Only the fields of the summary's columns that are marked is_shared are set. */
	struct slot_summary sums;
	bool is_whole; /* The target recorded all of the instance, and cpu_ns is the kernel's count.
			*/
	bool has_ended; /* It exited in this slot, so its memory is given as 0. */
	GArray *values; /* struct share_value */
};

/* Returns an array of struct share, whose strings are borrowed from the slot and the tables. */
GArray *fleet_shares_divide(const struct slot_tables *tables, const struct slot *slot);
