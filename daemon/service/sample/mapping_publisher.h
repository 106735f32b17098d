/* Keeps BPF's view of the sampled processes in step with ours. A process is told of only when one
 * of its samples shows that BPF lacks something, so one that is never sampled costs BPF no memory.
 */
#pragma once

#include "kernel/tables/mapping_lists.h"
#include "track/process.h"

struct mapping_publisher {
	struct mapping_lists *mapping_lists;
	GHashTable *published; /* A set of struct process *. */
	GPtrArray *wanted;
	uint64_t n_refused; /* Lists that BPF had no room for, or not for all of. */
	bool is_full;       /* Until some processes are withdrawn. Whoever does that clears it. */
};

int mapping_publisher_init(struct mapping_publisher *p, struct program *program);
void mapping_publisher_clear(struct mapping_publisher *p);

void mapping_publisher_want(struct mapping_publisher *p, struct process *process);
/* Publishes those that are wanted. The side band has been applied up to that time. */
void mapping_publisher_flush(struct mapping_publisher *p, uint64_t mappings_ns);

void mapping_publisher_withdraw(struct mapping_publisher *p, struct process *process);
/* Withdraws every process that maps the object. */
void mapping_publisher_withdraw_object(struct mapping_publisher *p, const struct object *object);
