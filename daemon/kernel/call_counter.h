/* Entry uprobes, and the BPF program that counts their hits. A probe is a perf event's descriptor,
 * so it goes when the daemon does, however that ends. There are no return probes: they replace
 * return addresses, which aborts a program that throws or moves its stacks.
 *
 * Unlike the rest of kernel/, a counter may be used by any one thread at a time. Loading, attaching
 * and freeing block. */
#pragma once

#include <glib.h>

#include "bpf/call_records.h"
#include "kernel/program.h"

struct call_counter;

int call_counter_load(const struct program *program, unsigned target_id, struct call_counter **ret);
/* Takes about 90 ms for each probe. The one with the most hits goes first. */
void call_counter_free(struct call_counter *c);
DEFINE_AUTO_FREE(call_counter)

/* Appends the target's processes, as uint32_t; one with several threads comes that many times. */
int call_counter_list(struct call_counter *c, GArray *pids);

struct probe_place {
	int fd;
	uint64_t offset;
	uint64_t semaphore; /* An offset in the file too; 0 for a native function. */
	struct python_probe python;
};

/* The probe is in every process that maps the file, now or later. Probes are numbered from 0. */
int call_counter_attach(struct call_counter *c, const struct probe_place *place);
struct probe_hits call_counter_hits(const struct call_counter *c, unsigned probe);

/* Gives each Python function that has been called, with its calls so far. */
void call_counter_each_python(const struct call_counter *c,
			      void (*take)(void *context, const struct python_callee *callee,
					   uint64_t n_calls),
			      void *context);
/* Python calls that are in no function's count. */
uint64_t call_counter_n_missed(const struct call_counter *c);
