/* BPF's list of the cgroups that it has described to the daemon (bpf/task/cgroups.h). */
#pragma once

#include "kernel/program.h"

/* Makes BPF describe the cgroup again before it next refers to it. */
void described_cgroups_forget(struct program *p, uint64_t id);
