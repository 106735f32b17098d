/* Runs a runtime's walker in the daemon, for a thread that is waiting and so cannot be sampled. */
#pragma once

#include <glib.h>

#include "runtime/runtime.h"

/* Returns how many bytes could be read before the first page that cannot, or an error. */
typedef ssize_t memory_read_fn(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address);

/* Appends to `records` a GBytes for each record that BPF would have sent. It blocks on the
 * process's memory, and any thread may call it. What it finds holds only if the thread has not run
 * meanwhile.
 *
 * A walk makes too many reads to hand each to a helper that can be given up. So `read_file_pages`
 * gets only those of the runtime's own file, and is NULL if that lies on a local disk. */
struct runtime_ref host_walker_run(const struct runtime_entry *process, uint64_t epoch,
				   const struct waiting_stack *thread,
				   memory_read_fn *read_file_pages, GPtrArray *records);

/* For the runtime's walk_waiting(), before it reads anything: says where its file is mapped. */
void host_walker_set_file_pages(uint64_t start, uint64_t end);
