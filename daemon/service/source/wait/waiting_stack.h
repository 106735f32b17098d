/* Copies the stack of a waiting thread from outside its process, in the format in which BPF copies
 * the stack of a running thread. */
#pragma once

#include "runtime/common/host_walker.h"

/* Returns a struct stack_copy followed by its pages, or NULL after an error. It can block on the
 * process's memory, and any thread may call it. The copy is valid only if the waiting thread has
 * not run meanwhile. */
GBytes *waiting_stack_copy(const struct waiting_stack *thread, memory_read_fn *read_memory);
