/* Loads the runtimes' BPF walkers, and tells BPF which processes each walker is for
 * (bpf/runtime/dispatch.h). */
#pragma once

#include "bpf/shared/runtime_records.h"
#include "kernel/program.h"

/* Loads a BPF object as the walker of the runtime with that number, unless it has one. This waits
 * for the verifier, which takes some tens of milliseconds. Any thread may call it. */
int walkers_load(struct program *p, unsigned runtime, const void *object, size_t size);

int walkers_describe(struct program *p, struct runtime_key key, const struct runtime_entry *entry);
void walkers_withdraw(struct program *p, struct runtime_key key);
