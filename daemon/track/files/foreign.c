#include "track/files/foreign.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "track/files/foreign_helper.h"
#include "track/files/trouble.h"

static int examine(int fd, unsigned flags, struct foreign_info *ret)
{
	struct foreign_call call = {{FOREIGN_EXAMINE, flags}, fd};
	int r = foreign_helper_call(&call);
	if (r == 0 && ret)
		*ret = call.info;
	return r;
}

int foreign_open_cached(int dir_fd, const char *path, unsigned flags)
{
	return file_open_path(dir_fd, path, foreign_open_flags(flags),
			      foreign_resolve_flags(flags) | RESOLVE_CACHED);
}

int foreign_open(int dir_fd, const char *path, unsigned flags, struct foreign_info *ret_info)
{
	/* Try the kernel's dentry cache first. Such a lookup cannot block, and most lookups end
	 * with ENOENT, which then needs no helper. */
	auto_close int fd =
		flags & FOREIGN_IN_ROOT ? foreign_open_cached(dir_fd, path, flags) : -EAGAIN;
	if (fd >= 0)
		return examine(fd, flags, ret_info) ?: g_steal_fd(&fd);
	if (fd != -EAGAIN)
		return trouble_note(fd);

	struct foreign_call call = {{FOREIGN_OPEN, flags}, dir_fd, path};
	int r = foreign_helper_call(&call);
	if (r == 0 && ret_info)
		*ret_info = call.info;
	return r ?: call.reply_fd;
}

int foreign_open_as(int root_fd, const char *path, uid_t uid, gid_t gid,
		    struct foreign_info *ret_info)
{
	auto_close int cached_fd = foreign_open_cached(root_fd, path, FOREIGN_IN_ROOT);
	if (cached_fd == -ENOENT)
		return -ENOENT;
	struct foreign_call call = {
		{FOREIGN_OPEN, FOREIGN_IN_ROOT | FOREIGN_AS_USER, .uid = uid, .gid = gid},
		root_fd,
		path};
	int r = foreign_helper_call(&call);
	if (r == 0)
		*ret_info = call.info;
	return r ?: call.reply_fd;
}

bool foreign_is(int fd)
{
	return fd >= 0 && fcntl(fd, F_GETFL) & O_PATH;
}

int foreign_stat(int fd, struct stat *ret)
{
	if (!foreign_is(fd))
		return fstat(fd, ret) < 0 ? -errno : 0;
	struct foreign_info info;
	int r = examine(fd, 0, &info);
	if (r == 0)
		*ret = info.st;
	return r;
}

int foreign_identify(int fd, struct foreign_info *ret)
{
	return examine(fd, FOREIGN_IDENTIFY, ret);
}

static ssize_t read_in_parts(struct foreign_request request, int fd, void *buffer, size_t size)
{
	size_t done = 0;
	while (done < size) {
		size_t wanted = MIN(size - done, FOREIGN_MAX_DATA_BYTES);
		struct foreign_call call = {request, fd, .data = (char *)buffer + done,
					    .max_size = wanted};
		call.request.offset += done;
		call.request.size = wanted;
		int r = foreign_helper_call(&call);
		if (r < 0)
			return r;
		done += call.size;
		if (call.size < wanted)
			break;
	}
	return (ssize_t)done;
}

ssize_t foreign_read(int fd, void *buffer, size_t size, off_t offset)
{
	return read_in_parts((struct foreign_request){FOREIGN_READ, .offset = offset}, fd, buffer,
			     size);
}

ssize_t foreign_read_memory(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address)
{
	struct foreign_request request = {FOREIGN_READ_MEMORY, .offset = address, .pid = pid,
					  .tid = tid};
	return read_in_parts(request, -1, buffer, size);
}

ssize_t foreign_read_process(pid_t pid, pid_t tid, void *buffer, size_t size, uint64_t address)
{
	ssize_t n = foreign_read_memory(pid, pid, buffer, size, address);
	return n == -ESRCH && tid != pid ? foreign_read_memory(pid, tid, buffer, size, address) : n;
}

static int call_for_text(struct foreign_call *call, char **ret)
{
	int r = foreign_helper_call(call);
	if (r < 0)
		return r;
	auto_close int fd = call->reply_fd;
	return file_read_fd(fd, SIZE_MAX, ret, NULL);
}

int foreign_read_all(int fd, size_t max_size, char **ret)
{
	return call_for_text(&(struct foreign_call){{FOREIGN_COPY, .size = max_size}, fd}, ret);
}

int foreign_list(int fd, size_t max_names, char ***ret)
{
	g_autofree char *text = NULL;
	int r = call_for_text(&(struct foreign_call){{FOREIGN_LIST, .size = max_names}, fd}, &text);
	if (r < 0)
		return r;
	text[MAX(strlen(text), 1) - 1] = '\0';
	*ret = g_strsplit(text, "/", -1);
	return 0;
}

int foreign_real_path(const char *path, char **ret)
{
	auto_close int root_fd = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root_fd < 0)
		return trouble_note(-errno);
	/* This is called every second for a selector behind a symlink, so try the dentry cache
	 * first. */
	auto_close int fd = foreign_open_cached(root_fd, path, FOREIGN_IN_ROOT);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	char *cached = fd < 0 ? NULL : g_file_read_link(link, NULL);
	if (cached) {
		*ret = cached;
		return 0;
	}
	char real[PATH_MAX];
	struct foreign_call call = {
		{FOREIGN_REAL_PATH, FOREIGN_IN_ROOT}, root_fd, path, real, sizeof(real)};
	int r = foreign_helper_call(&call);
	if (r == 0)
		*ret = g_strndup(real, call.size);
	return r;
}
