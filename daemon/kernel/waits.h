/* The part of the BPF program that follows waits. It is loaded when it is first wanted, so a host
 * that records none pays for no verifier and has nothing attached to its scheduler. */
#pragma once

#include "bpf/shared/records.h"
#include "kernel/host/cpus.h"
#include "kernel/program.h"

struct waits;

int waits_load(struct program *program, struct waits **ret);
void waits_free(struct waits *w);
DEFINE_AUTO_FREE(waits)

/* Attaches the hooks, for those CPUs; with NULL, detaches them. */
int waits_follow(struct waits *w, const struct cpus *cpus);

/* To be called once a slot while they are attached. After a slot in which a CPU woke more than
 * `max_wakeups` other threads a second, the hook on wake-ups rests for nine. With 0 it never does.
 */
int waits_pace(struct waits *w, uint64_t max_wakeups);

/* Sets how many stacks the scans may send from now on. The other threads come without. */
void waits_allow_stacks(struct program *program, size_t n_stacks);
/* Appends a struct waiting_thread, with what follows it, for each thread that is waiting. */
int waits_scan(struct waits *w, GByteArray *threads);
