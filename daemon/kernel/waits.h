/* The part of the BPF program that follows waits. It is loaded when it is first wanted, so a host
 * that records none pays for no verifier and has nothing attached to its scheduler. */
#pragma once

#include "bpf/records.h"
#include "kernel/cpus.h"
#include "kernel/program.h"

struct waits;

int waits_load(struct program *program, struct waits **ret);
void waits_free(struct waits *w);
DEFINE_AUTO_FREE(waits)

/* Attaches the hooks, for those CPUs; with NULL, detaches them. */
int waits_follow(struct waits *w, const struct cpus *cpus);

/* Appends a struct waiting_thread, with what follows it, for each thread that is waiting. */
int waits_scan(struct waits *w, GByteArray *threads);
