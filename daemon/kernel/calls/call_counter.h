/* The daemon's interface to the BPF program that counts uprobe hits and lists the processes in
 * which probes may be placed (bpf/calls/calls.bpf.c).
 *
 * Unlike the rest of kernel/, a counter may be used by any thread, one at a time, and another
 * thread may read its totals meanwhile. Loading, listing, linking and freeing all block. */
#pragma once

#include <glib.h>

#include "bpf/shared/call_records.h"
#include "kernel/program.h"

struct call_counter;

int call_counter_load(const struct program *program, unsigned target_id, struct call_counter **ret);
void call_counter_free(struct call_counter *c);
DEFINE_AUTO_FREE(call_counter)

/* Lists the target's processes and all processes that are being traced, as an array of struct
 * call_task. Each entry describes the process's main thread, or another thread if that one has
 * exited. It has the CPU time of all the threads, and is marked as traced if any of them is. */
int call_counter_list(struct call_counter *c, GArray **ret);

/* Attaches the counter to a uprobe's perf event, so that hits by process `pid` are counted under
 * the number `probe`. `entry` is NULL for a native function. Returns the link's descriptor, which
 * keeps the event open. */
int call_counter_link(struct call_counter *c, int event_fd, uint32_t pid, unsigned probe,
		      const struct entry_probe *entry);
uint64_t call_counter_hits(const struct call_counter *c, unsigned probe);
/* Returns how many times the target's processes have forked or called exec. */
uint64_t call_counter_n_starts(const struct call_counter *c);

/* Calls `take` for each interpreted function that has been called, with its number of calls so
 * far. */
void call_counter_each_interpreted(const struct call_counter *c,
				   void (*take)(void *context,
						const struct interpreted_callee *callee,
						uint64_t n_calls),
				   void *context);
/* Returns the number of interpreted calls that could not be attributed to a function. */
uint64_t call_counter_n_missed(const struct call_counter *c);
