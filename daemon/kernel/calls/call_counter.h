/* The BPF program that counts the hits of probes, and lists the processes that they may be put in.
 *
 * Unlike the rest of kernel/, a counter may be used by any one thread at a time, and its totals may
 * be read by another meanwhile. Loading, listing, linking and freeing block. */
#pragma once

#include <glib.h>

#include "bpf/shared/call_records.h"
#include "kernel/program.h"

struct call_counter;

int call_counter_load(const struct program *program, unsigned target_id, struct call_counter **ret);
void call_counter_free(struct call_counter *c);
DEFINE_AUTO_FREE(call_counter)

/* The target's processes and all that are being traced, as struct call_task. Each is described by
 * its first thread, or by another if that has ended, and has the CPU time of all and the tracer of
 * any. */
int call_counter_list(struct call_counter *c, GArray **ret);

/* Counts that process's hits of a uprobe's event as those of the probe with that number. `entry`
 * is NULL for a native function. Returns a descriptor, which keeps the event open. */
int call_counter_link(struct call_counter *c, int event_fd, uint32_t pid, unsigned probe,
		      const struct entry_probe *entry);
uint64_t call_counter_hits(const struct call_counter *c, unsigned probe);
/* How often a process of the target has forked or called exec. */
uint64_t call_counter_n_starts(const struct call_counter *c);

/* Gives each interpreted function that has been called, with its calls so far. */
void call_counter_each_interpreted(const struct call_counter *c,
				   void (*take)(void *context,
						const struct interpreted_callee *callee,
						uint64_t n_calls),
				   void *context);
/* Interpreted calls that are in no function's count. */
uint64_t call_counter_n_missed(const struct call_counter *c);
