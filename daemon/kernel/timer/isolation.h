/* Says which CPUs to leave alone. A CPU that was set aside, by isolcpus=, nohz_full= or an isolated
 * cpuset partition, runs work that a single interrupt may harm. Its timer runs only while a target
 * has a thread there. It keeps its side band, which does nothing unless a task there maps code,
 * forks or ends. On a host without such CPUs, nothing of this runs in the kernel. */
#pragma once

#include "kernel/program.h"

/* Takes those CPUs from the affinity of the daemon's threads, and so from its helpers', unless that
 * would leave none. */
void isolation_move_self(void);

struct isolation;

int isolation_open(struct program *program, struct isolation **ret);
void isolation_free(struct isolation *i);
DEFINE_AUTO_FREE(isolation)

/* Readable when a target has come to a CPU that is left alone. */
int isolation_fd(const struct isolation *i);
void isolation_take_arrivals(struct isolation *i);
/* Reads the kernel's lists again, and looks where the targets' threads are. A CPU that has had none
 * since the scan before is left alone again. Returns how many CPUs had one that came unseen. After
 * an error, no more CPUs are left alone than before. */
int isolation_scan(struct isolation *i);

bool isolation_has_cpus(const struct isolation *i);
bool isolation_leaves_alone(const struct isolation *i, int cpu);
