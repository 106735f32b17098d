#include "store/folder/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/os/file.h"

int folder_open(int parent_fd, const char *name)
{
	int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int folder_make(int parent_fd, const char *name)
{
	int fd = folder_open(parent_fd, name);
	if (fd != -ENOENT)
		return fd;
	if (mkdirat(parent_fd, name, FOLDER_MODE) < 0 && errno != EEXIST)
		return -errno;
	return folder_open(parent_fd, name);
}

bool folder_is_temporary(const char *name)
{
	return g_str_has_prefix(name, FOLDER_TEMPORARY_PREFIX);
}

uint64_t folder_file_bytes(int dir_fd, const char *name)
{
	struct stat st;
	if (fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return (uint64_t)st.st_blocks * S_BLKSIZE;
}

int folder_list(int dir_fd, void (*visit)(int dir_fd, const char *name, void *context),
		void *context)
{
	/* Open a new descriptor, because listing would move the position of dir_fd. */
	auto_close int fd = folder_open(dir_fd, ".");
	if (fd < 0)
		return fd;
	DIR *dir = fdopendir(fd);
	if (!dir)
		return -errno;
	fd = -1;

	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(dir);
		if (!entry)
			break;
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			visit(dir_fd, entry->d_name, context);
	}
	int r = -errno;
	closedir(dir);
	return r;
}

int folder_read(int dir_fd, const char *name, GBytes **ret)
{
	/* O_NONBLOCK: opening a FIFO would otherwise wait for a writer. */
	auto_close int fd =
		openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return -errno;
	if (!S_ISREG(st.st_mode) || st.st_size > PACK_MAX_FILE_BYTES)
		return -EBADMSG;

	char *data;
	size_t size;
	int r = file_read_fd(fd, PACK_MAX_FILE_BYTES, &data, &size);
	if (r < 0)
		return r;
	*ret = g_bytes_new_take(data, size);
	return 0;
}

int folder_write(int dir_fd, const char *name, GBytes *bytes, bool durable)
{
	return file_write_atomic(dir_fd, name, g_bytes_get_data(bytes, NULL),
				 g_bytes_get_size(bytes), durable);
}

int folder_read_pack(int dir_fd, const struct slot_file *file, struct pack **ret)
{
	g_autofree char *name = layout_file_name(file);
	g_autoptr(GBytes) bytes = NULL;
	auto_free(pack) p = NULL;
	int r = folder_read(dir_fd, name, &bytes);
	if (r == 0)
		r = pack_open(bytes, &p);
	if (r < 0)
		return r;
	size_t n = pack_n_slots(p);
	if (n != range_length(file->slots) || pack_summary(p, 0)->number != file->slots.first ||
	    pack_summary(p, n - 1)->number != file->slots.last)
		return -EBADMSG;
	*ret = g_steal_pointer(&p);
	return 0;
}

static int compare_files(const void *left, const void *right)
{
	const struct slot_file *a = left, *b = right;
	if (a->slots.first != b->slots.first)
		return a->slots.first < b->slots.first ? -1 : 1;
	if (a->slots.last != b->slots.last)
		return a->slots.last > b->slots.last ? -1 : 1;
	return b->packed - a->packed;
}

void folder_sort_files(GArray *files)
{
	g_array_sort(files, compare_files);
}
