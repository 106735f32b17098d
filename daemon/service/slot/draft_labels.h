/* Keeps what a draft has recorded of each instance: the tally of its samples, its values and its
 * events. A container's name may arrive after its first samples, so nothing is labelled until the
 * draft is complete, and the draft waits for the names that are still being read. */
#pragma once

#include "service/discovery/instance.h"
#include "store/slot/slot.h"

struct tally {
	struct instance *instance;
	uint64_t n_samples, n_truncated;
	/* CPU samples that were taken, also those that are filtered or still wait for a table. */
	uint64_t n_taken;
	uint64_t runnable_ns, blocked_ns;
};

struct draft_labels {
	/* A struct tally for each instance that has a thread, a value or an event in the draft. */
	GArray *tallies;
	struct intern instances; /* The same instances, as pointers. */
	/* These are NULL while they are empty. */
	GArray *values, *events;
	/* By a thread's index, the string index (uint32_t) of the name that its runtime has for it,
	 * or 0. */
	GArray *whole_names;
};

void draft_labels_init(struct draft_labels *l);
void draft_labels_clear(struct draft_labels *l);

/* Returns the index of the instance's tally, which is added if there is none. */
uint32_t draft_labels_add(struct draft_labels *l, struct instance *instance);

static inline struct tally *draft_labels_tally(const struct draft_labels *l, uint32_t index)
{
	return &g_array_index(l->tallies, struct tally, index);
}

/* These two take a value or an event without its labels. `instance` is NULL for the target as a
 * whole. The name, unit and kind must be static strings. Values of one series are added up, levels
 * too, as when a unit ran twice within the slot. */
void draft_labels_put_value(struct draft_labels *l, struct instance *instance,
			    const struct slot_value *value);
void draft_labels_add_event(struct draft_labels *l, struct instance *instance,
			    const struct slot_event *event);
unsigned draft_labels_count_events(const struct draft_labels *l, const struct instance *instance,
				   const char *kind);

/* A thread's whole name replaces the kernel's in all of its samples, also in those that were added
 * before the name was known. `name` is a string's index, and 0 stands for none. */
void draft_labels_name_thread(struct draft_labels *l, uint32_t thread, uint32_t name);
uint32_t draft_labels_whole_name(const struct draft_labels *l, uint32_t thread);

bool draft_labels_are_final(const struct draft_labels *l);
/* Labels the threads, and moves the tallies, values and events into the slot. Until then, a thread
 * has the index of its tally in the place of its labels. */
void draft_labels_finish(struct draft_labels *l, struct slot *slot, struct slot_tables *tables);
