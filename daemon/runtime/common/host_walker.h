/* Runs a runtime's walker in the daemon, for a thread that is off-CPU and whose memory BPF
 * therefore cannot read. */
#pragma once

#include <glib.h>

#include "runtime/runtime.h"

/* Reads a process's memory. Returns the number of bytes before the first unreadable page, or a
 * negative errno. */
typedef ssize_t memory_read_fn(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address);

/* Walks the thread's frames, and appends to `records` a GBytes for each record that BPF would have
 * sent. This blocks on the process's memory, and any thread may call it. The result is valid only
 * if the walked thread has not run meanwhile.
 *
 * Reading a page that is backed by NFS or FUSE can hang, and is safe only in a helper process that
 * can be abandoned. A walk makes too many reads to send them all there. So only reads of the
 * runtime's own file go through `read_file_pages`, which is NULL if that file is on a local
 * disk. */
struct runtime_ref host_walker_run(const struct runtime_entry *process, uint64_t epoch,
				   const struct waiting_stack *thread,
				   memory_read_fn *read_file_pages, GPtrArray *records);

/* Says where the runtime's file is mapped. Its walk_waiting() calls this before it reads
 * anything. */
void host_walker_set_file_pages(uint64_t start, uint64_t end);
