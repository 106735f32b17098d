#include "runtime/hotspot/class_archive.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "track/files/foreign.h"

#define PAGE_BYTES 4096
#define RUN_PAGES 16
/* The JDK's own archive comes first, and takes about half of this. */
#define MAX_PAGES 8192
#define PAGE_IS_PRESENT (1ULL << 63)

void class_archive_touch(const struct inspected *process, uint64_t start, uint64_t end)
{
	uint64_t first = start / PAGE_BYTES;
	size_t n_pages = MIN((end - start + PAGE_BYTES - 1) / PAGE_BYTES, MAX_PAGES);
	auto_close int fd =
		n_pages ? openat(process->proc_fd, "pagemap", O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;
	g_autofree uint64_t *pages = g_new(uint64_t, n_pages);
	size_t size = n_pages * sizeof(*pages);
	if (pread(fd, pages, size, (off_t)(first * sizeof(*pages))) != (ssize_t)size)
		return;
	g_autofree char *buffer = g_malloc((size_t)RUN_PAGES * PAGE_BYTES);
	for (size_t i = 0; i < n_pages; i++) {
		if (pages[i] & PAGE_IS_PRESENT)
			continue;
		size_t n = MIN(RUN_PAGES, n_pages - i);
		ssize_t n_read = foreign_read_process(process->pid, process->tid, buffer,
						      n * PAGE_BYTES, (first + i) * PAGE_BYTES);
		if (n_read == -ETIMEDOUT || n_read == -ESRCH)
			return;
		i += n - 1;
	}
}
