#include "service/source/events/executable.h"

#include <limits.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "track/files/foreign.h"
#include "track/files/proc.h"
#include "track/files/trouble.h"

/* Linkers put a build id, which is a digest of all the code, near the start. If a file has one,
 * this much of it is enough. */
#define CHUNK_BYTES (128 << 10)
/* A larger file without a build id is known by its size and date alone. */
#define MAX_WHOLE_BYTES (128 << 20)
#define DELETED " (deleted)"

static bool has_build_id(const void *head, size_t size)
{
	/* The type and the owner of GNU's note, and of Go's. */
	static const char gnu[] = "\3\0\0\0GNU", go[] = "\4\0\0\0Go\0";
	return memmem(head, size, gnu, sizeof(gnu)) || memmem(head, size, go, sizeof(go));
}

static uint64_t digest(int fd, uint64_t size)
{
	g_autofree uint8_t *chunk = g_malloc(CHUNK_BYTES);
	uint32_t crc = 0;
	for (uint64_t offset = 0; offset < size; offset += CHUNK_BYTES) {
		ssize_t n = foreign_read(fd, chunk, CHUNK_BYTES, (off_t)offset);
		if (n <= 0)
			return 0;
		crc = (uint32_t)crc32_z(crc, chunk, (size_t)n);
		if (!offset && has_build_id(chunk, (size_t)n))
			break;
		if (size > MAX_WHOLE_BYTES)
			return 0;
	}
	return size << 32 | crc;
}

void executable_identify(struct runner *r)
{
	/* Opening and examining are two steps, so that a stall is blamed on the file's mount. */
	auto_close int proc_fd = proc_open((pid_t)r->pid);
	auto_close int fd = proc_fd < 0 ? -1 : foreign_open(proc_fd, "exe", FOREIGN_UNSEEN, NULL);
	struct stat st;
	if (fd >= 0 && foreign_stat(fd, &st) == 0 && (uint64_t)st.st_size == r->version.size) {
		r->version.content = digest(fd, r->version.size);
		char path[PATH_MAX];
		ssize_t length = readlinkat(proc_fd, "exe", path, sizeof(path));
		r->path = length > 0 ? g_strndup(path, (size_t)length) : NULL;
	}
	if (r->path && g_str_has_suffix(r->path, DELETED))
		r->path[strlen(r->path) - strlen(DELETED)] = '\0';
	trouble_take();
}
