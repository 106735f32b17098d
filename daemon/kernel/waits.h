/* Loads and controls the part of the BPF program that records off-CPU time (bpf/wait/). It is
 * loaded when a target first needs it, so a host that records no off-CPU time spends no time
 * verifying it and has nothing attached to its scheduler. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/cpu/cpus.h"
#include "kernel/program.h"

struct waits;

int waits_load(struct program *program, struct waits **ret);
void waits_free(struct waits *w);
DEFINE_AUTO_FREE(waits)

/* Attaches the hooks, with an interrupter on each of those CPUs. With NULL, detaches them. */
int waits_follow(struct waits *w, const struct cpus *cpus);

/* Limits the overhead of the hook on wake-ups. To be called once per slot while the hooks are
 * attached. If a CPU woke threads of no target more than `max_wakeups` times a second, that hook is
 * detached for nine slots. With 0 it always stays attached. */
int waits_pace(struct waits *w, uint64_t max_wakeups);

/* Sets how many more stacks the scans may send. Further threads are reported without a stack. */
void waits_allow_stacks(struct program *program, size_t n_stacks);
/* Appends a struct waiting_thread, with what follows it, for each thread that is waiting. */
int waits_scan(struct waits *w, GByteArray *threads);
