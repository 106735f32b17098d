/* Publishes the mappings of sampled processes to BPF, which needs them to find the unwind table for
 * an address. A process is published only when one of its samples shows that BPF lacks something,
 * so a process that is never sampled costs no BPF memory. */
#pragma once

#include "kernel/tables/mapping_lists.h"
#include "track/process.h"

struct mapping_publisher {
	struct mapping_lists *mapping_lists;
	GHashTable *published; /* A set of struct process *. */
	GPtrArray *wanted;
	uint64_t n_refused; /* Mapping lists that did not fit into BPF, or fitted only in part. */
	/* BPF's table is full. Whoever withdraws processes to make room clears this. */
	bool is_full;
};

int mapping_publisher_init(struct mapping_publisher *p, struct program *program);
void mapping_publisher_clear(struct mapping_publisher *p);

/* Queues the process for the next mapping_publisher_flush(). */
void mapping_publisher_want(struct mapping_publisher *p, struct process *process);
/* Publishes the queued processes. `mappings_ns` is the time up to which the side band has been
 * applied. */
void mapping_publisher_flush(struct mapping_publisher *p, uint64_t mappings_ns);

/* Removes the process's mappings from BPF, if they are there. */
void mapping_publisher_withdraw(struct mapping_publisher *p, struct process *process);
/* Withdraws every process that maps the object. */
void mapping_publisher_withdraw_object(struct mapping_publisher *p, const struct object *object);
