/* Shuts profd-elf in before it reads a byte of its input. */
#pragma once

#include <stdint.h>

/* Afterwards the process can compute, and use the descriptors that it has, and nothing else. Any
 * other system call fails with EPERM. Past a limit, allocations and writes fail. */
int confine(uint64_t max_memory_bytes, uint64_t max_cpu_s, uint64_t max_output_bytes);
