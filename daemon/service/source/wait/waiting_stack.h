/* Copies the stack of a thread that is waiting, from outside, as BPF does for one that runs. */
#pragma once

#include "runtime/common/host_walker.h"

/* Returns a struct stack_copy with its pages, or NULL after an error. It blocks on the process's
 * memory, and any thread may call it. The copy holds only if the thread has not run meanwhile. */
GBytes *waiting_stack_copy(const struct waiting_stack *thread, memory_read_fn *read_memory);
