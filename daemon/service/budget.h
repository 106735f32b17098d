/* How memory_limit is shared out. What is left, about 15%, covers the program itself,
 * BPF's fixed maps, and a table on its way into an arena. */
#pragma once

#define BUDGET_TABLES(limit) ((limit) / 4)
#define BUDGET_BACKLOG(limit) ((limit) / 8)
#define BUDGET_DRAFTS(limit) ((limit) / 8)
#define BUDGET_JIT_NAMES(limit) ((limit) / 32 * 3) /* And 1/32 for those on their way. */
#define BUDGET_PROCESSES(limit) ((limit) / 16)
#define BUDGET_IDLE_OBJECTS(limit) ((limit) / 256)
#define BUDGET_PYTHON(limit) ((limit) / 16)
#define BUDGET_STACK_MAP(limit) ((limit) / 32)
#define BUDGET_UNWRITTEN(limit) ((limit) / 16)
