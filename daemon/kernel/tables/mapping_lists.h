/* Tells BPF the mappings of processes, so that it can walk their stacks by itself. */
#pragma once

#include "kernel/program.h"

struct mapping_lists;

int mapping_lists_open(struct program *program, struct mapping_lists **ret);
void mapping_lists_free(struct mapping_lists *i);
DEFINE_AUTO_FREE(mapping_lists)

/* Replaces the process's mappings with these, which are sorted and were true at mappings_ns. If
 * that fails, as with -ENOSPC, it has none, and its samples come with copies of the stack. */
int mapping_lists_publish(struct mapping_lists *i, uint64_t exec_id,
			  const struct mapping_entry *mappings, uint32_t n_mappings,
			  uint64_t mappings_ns);
void mapping_lists_withdraw(struct mapping_lists *i, uint64_t exec_id);
/* Whether -ENOSPC is for the lists that are in use, and so will not pass by itself. */
bool mapping_lists_are_crowded(const struct mapping_lists *i);

/* To be called once a slot: makes the room of lists that were withdrawn a slot ago free again. */
void mapping_lists_tick(struct mapping_lists *i);
