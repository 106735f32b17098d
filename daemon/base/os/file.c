#include "base/os/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

int file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (n < 0)
			return -errno;
		done += (size_t)n;
	}
	return 0;
}

int file_write_atomic(int dir_fd, const char *name, const void *data, size_t size, bool durable)
{
	g_autofree char *temporary = g_strdup_printf(".tmp-%d-%s", gettid(), name);
	auto_close int fd = openat(dir_fd, temporary,
				   O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0640);
	if (fd < 0)
		return -errno;

	int r = file_write_all(fd, data, size);
	if (r == 0 && durable && fsync(fd) < 0)
		r = -errno;
	if (r == 0 && renameat(dir_fd, temporary, dir_fd, name) < 0)
		r = -errno;
	if (r < 0) {
		unlinkat(dir_fd, temporary, 0);
		return r;
	}
	return durable && fsync(dir_fd) < 0 ? -errno : 0;
}

int file_read_fd(int fd, size_t max_size, char **ret, size_t *ret_size)
{
	size_t size = 0, room = 4096;
	g_autofree char *data = g_malloc(room + 1);
	for (;;) {
		ssize_t n = TEMP_FAILURE_RETRY(read(fd, data + size, room - size));
		if (n < 0)
			return -errno;
		if (n == 0)
			break;
		size += (size_t)n;
		if (size > max_size)
			return -EFBIG;
		if (size == room) {
			room *= 2;
			data = g_realloc(data, room + 1);
		}
	}
	data[size] = '\0';
	*ret = g_steal_pointer(&data);
	if (ret_size)
		*ret_size = size;
	return 0;
}

int file_read(int dir_fd, const char *name, size_t max_size, char **ret, size_t *ret_size)
{
	auto_close int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return -errno;
	return file_read_fd(fd, max_size, ret, ret_size);
}

int file_from_memory(const void *data, size_t size)
{
	auto_close int fd = memfd_create("profd", MFD_CLOEXEC);
	if (fd < 0)
		return -errno;
	int r = file_write_all(fd, data, size);
	if (r < 0)
		return r;
	return lseek(fd, 0, SEEK_SET) < 0 ? -errno : g_steal_fd(&fd);
}

int file_reopen_regular(int path_fd)
{
	struct stat st;
	if (fstat(path_fd, &st) < 0)
		return -errno;
	if (!S_ISREG(st.st_mode))
		return -EBADFD;

	char link[32];
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	/* Without O_NONBLOCK, a lease on the file would block the open. */
	int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int file_open_path(int dir_fd, const char *path, uint64_t flags, uint64_t resolve)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve};
	int fd = -1;
	/* Retry on EAGAIN, which means that a rename or mount somewhere on the host raced with a
	 * ".." in the path. With RESOLVE_CACHED it also reports a cache miss, so try only once. */
	for (int tries = resolve & RESOLVE_CACHED ? 1 : 8; tries > 0 && fd < 0; tries--) {
		fd = (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
		if (fd < 0 && errno != EAGAIN)
			break;
	}
	return fd < 0 ? -errno : fd;
}

static int open_in_root(int root_fd, const char *path, uint64_t flags)
{
	auto_close int path_fd =
		file_open_path(root_fd, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
	return path_fd < 0 ? path_fd : file_reopen_regular(path_fd);
}

int file_open_in_root(int root_fd, const char *path)
{
	return open_in_root(root_fd, path, 0);
}

int file_open_in_root_nofollow(int root_fd, const char *path)
{
	return open_in_root(root_fd, path, O_NOFOLLOW);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *at)
{
	return remove(path);
}

int file_remove_tree(const char *path)
{
	return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 ? -errno : 0;
}
