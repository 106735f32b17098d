/* How memory_limit is shared out. The fixed part comes first: the program, BPF's maps, the ring and
 * the side band. The shares are of what that leaves, and themselves leave 4% for small caches and
 * for malloc's waste. */
#pragma once

#include <stdint.h>

uint64_t budget_fixed_bytes(uint64_t limit, unsigned n_cpus);
/* On this host. It is at least a quarter of the limit, even if the fixed part leaves less. */
uint64_t budget_shared_bytes(uint64_t limit);
/* Logs a warning if it does. */
void budget_check(uint64_t limit);

#define BUDGET_TABLES(limit) (budget_shared_bytes(limit) / 4)
#define BUDGET_BACKLOG(limit) (budget_shared_bytes(limit) / 8)
#define BUDGET_DRAFTS(limit) (budget_shared_bytes(limit) / 8)
/* And 1/32 for those on their way. */
#define BUDGET_JIT_NAMES(limit) (budget_shared_bytes(limit) / 32 * 3)
#define BUDGET_PROCESSES(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_RUNTIME_CODE(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_CAPTURES(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_UNWRITTEN(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_MEMBERS(limit) (budget_shared_bytes(limit) / 32)
#define BUDGET_STACK_MAP(limit) (budget_shared_bytes(limit) / 32)
#define BUDGET_INSPECTIONS(limit) (budget_shared_bytes(limit) / 64)
#define BUDGET_IDLE_OBJECTS(limit) (budget_shared_bytes(limit) / 256)
