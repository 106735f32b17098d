/* Divides memory_limit among the parts of the daemon. A fixed part is subtracted first, for the
 * program, the BPF maps, the ring and the side band. Each BUDGET_ macro is a share of the rest. The
 * shares leave 1% for small caches and for malloc's overhead. */
#pragma once

#include <stdint.h>

/* Returns the size of the fixed part on a host with `n_cpus` CPUs. */
uint64_t budget_fixed_bytes(uint64_t limit, unsigned n_cpus);
/* Returns the memory that is left for the shares on this host. It is at least a quarter of the
 * limit, even if the fixed part leaves less. */
uint64_t budget_shared_bytes(uint64_t limit);
/* Logs a warning if the fixed part leaves less than that quarter, so that the limit may be
 * exceeded. */
void budget_check(uint64_t limit);

#define BUDGET_TABLES(limit) (budget_shared_bytes(limit) / 4)
#define BUDGET_BACKLOG(limit) (budget_shared_bytes(limit) / 8)
#define BUDGET_DRAFTS(limit) (budget_shared_bytes(limit) / 8)
/* The lines of scripts take half of this once there are any. The names of JIT code take another
 * 1/32 while they are on their way into the lists. */
#define BUDGET_JIT_NAMES(limit) (budget_shared_bytes(limit) / 32 * 3)
#define BUDGET_PROCESSES(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_RUNTIME_CODE(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_CAPTURES(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_UNWRITTEN(limit) (budget_shared_bytes(limit) / 16)
#define BUDGET_MEMBERS(limit) (budget_shared_bytes(limit) / 32)
#define BUDGET_STACK_MAP(limit) (budget_shared_bytes(limit) / 32)
#define BUDGET_INSPECTIONS(limit) (budget_shared_bytes(limit) / 64)
#define BUDGET_CGROUPS(limit) (budget_shared_bytes(limit) / 64)
#define BUDGET_VITALS(limit) (budget_shared_bytes(limit) / 128)
#define BUDGET_CODE_PAGES(limit) (budget_shared_bytes(limit) / 128)
#define BUDGET_IDLE_OBJECTS(limit) (budget_shared_bytes(limit) / 256)
