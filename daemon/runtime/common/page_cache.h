/* Reads a process's memory a page at a time, and keeps the pages. A step makes dozens of small
 * reads for each frame, and in the daemon each would be a system call. The process runs on, so a
 * cache is for one short job. Reads block, and belong on a worker thread. */
#pragma once

#include "runtime/common/host_memory.h"
#include "runtime/common/host_walker.h"

struct page_cache {
	pid_t pid; /* The process, or any live thread of it. */
	/* If set, this reads the addresses from file_start to file_end, whose pages may have to
	 * come from a server (host_walker.h). */
	memory_read_fn *read_file_pages;
	uint64_t file_start, file_end;

	bool has_failed; /* The process has ended, or cannot be read at all. */
	GHashTable *pages;
};

/* `context` is a struct page_cache. */
host_read_fn page_cache_read;
void page_cache_clear(struct page_cache *c);
