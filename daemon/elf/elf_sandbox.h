/* Sandboxes profd-elf before it reads any of its input. */
#pragma once

#include <stdint.h>

/* Drops privileges, sets resource limits and installs a seccomp filter. Afterwards the process can
 * only compute and use the descriptors that it already has; any other system call fails with EPERM.
 * Allocations and writes fail once they pass their limits. */
int confine(uint64_t max_memory_bytes, uint64_t max_cpu_s, uint64_t max_output_bytes);
