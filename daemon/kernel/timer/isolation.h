/* Decides which CPUs must not be sampled.
 *
 * A CPU that is isolated, by isolcpus=, nohz_full= or an isolated cpuset partition, runs work that
 * a single interrupt may harm. So its timer runs only while a target has a thread there; otherwise
 * the CPU is "left alone". BPF hooks report when such a thread arrives
 * (bpf/select/isolated_cpus.h), and a periodic scan finds out when all have left. The CPU keeps its
 * side band, which does nothing unless a task there maps code, forks or exits. On a host without
 * isolated CPUs, none of this runs in the kernel. */
#pragma once

#include "kernel/program.h"

/* Removes the isolated CPUs from the affinity of the daemon's threads, and so from that of the
 * helpers it starts, unless no CPU would be left. */
void isolation_move_self(void);

struct isolation;

int isolation_open(struct program *program, struct isolation **ret);
void isolation_free(struct isolation *i);
DEFINE_AUTO_FREE(isolation)

/* Returns a descriptor that is readable when a target's thread has arrived on an isolated CPU. */
int isolation_fd(const struct isolation *i);
void isolation_take_arrivals(struct isolation *i);
/* Rereads the kernel's lists of isolated CPUs, and finds where the targets' threads are. A CPU that
 * has had none of them since the previous scan is left alone again. Returns the number of CPUs that
 * were left alone but had a thread that the hooks missed. After an error, no more CPUs are left
 * alone than before. */
int isolation_scan(struct isolation *i);

bool isolation_has_cpus(const struct isolation *i);
bool isolation_leaves_alone(const struct isolation *i, int cpu);
