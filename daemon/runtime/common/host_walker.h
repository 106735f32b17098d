/* Does from outside, for a thread that is waiting, what BPF does for one that runs: copies its
 * stack and walks its Python frames. Both calls block on the process's memory, and any thread may
 * make them. What they find holds only if the thread has not run meanwhile. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "bpf/shared/records.h"

/* Returns how many bytes could be read before the first page that cannot, or an error. */
typedef ssize_t remote_read_fn(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address);

/* A struct stack_copy with its pages; NULL after an error. */
GBytes *remote_copy_stack(const struct waiting_stack *thread, remote_read_fn *read_memory);

/* Appends to `records` a GBytes for each that BPF would have sent. The walk makes too many
 * reads to hand each to `read_file_pages`, so that gets only those near the interpreter's own data.
 * It is NULL if the interpreter lies on a local disk. */
struct python_ref remote_walk_python(const struct waiting_stack *thread,
				     const struct python_process *process, uint64_t epoch,
				     remote_read_fn *read_file_pages, GPtrArray *records);
