/* Publishes the executable mappings of processes to BPF, so that it can unwind their stacks without
 * the daemon.
 *
 * All lists live in one array that BPF and the daemon both map, and a hash map gives the range of
 * each process by its exec id. BPF reads the array without a lock, so the daemon never rewrites a
 * list in place. It writes the new list to a free range, and reuses the old range only after a
 * whole slot has passed, when no BPF program can still be reading it. */
#pragma once

#include "kernel/program.h"

struct mapping_lists;

int mapping_lists_open(struct program *program, struct mapping_lists **ret);
void mapping_lists_free(struct mapping_lists *lists);
DEFINE_AUTO_FREE(mapping_lists)

/* Replaces the process's list with `mappings`, which are sorted and were current at mappings_ns. On
 * failure, such as -ENOSPC, the process has no list, and its samples arrive with stack copies. */
int mapping_lists_publish(struct mapping_lists *lists, uint64_t exec_id,
			  const struct mapping_entry *mappings, uint32_t n_mappings,
			  uint64_t mappings_ns);
void mapping_lists_withdraw(struct mapping_lists *lists, uint64_t exec_id);
/* Returns whether published lists take more than half of the array. If so, -ENOSPC will not go away
 * just by waiting for withdrawn lists to be freed. */
bool mapping_lists_are_crowded(const struct mapping_lists *lists);

/* To be called once per slot. Frees the ranges of the lists that were withdrawn before the last
 * call. */
void mapping_lists_tick(struct mapping_lists *lists);
