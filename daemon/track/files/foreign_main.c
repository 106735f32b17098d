/* profd-files performs the daemon's system calls on the files of profiled programs, one at a time.
 * If a mount stalls, this process hangs instead of the daemon (track/files/foreign.h).
 *
 * It has the daemon's privileges, so it parses nothing of a file but its first four bytes. Each
 * file is closed before the reply is sent, since closing can stall too. */
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "base/os/rights.h"
#include "bpf/shared/real_inode_request.h"
#include "track/files/foreign_protocol.h"

struct job {
	struct foreign_request request;
	int fd;
	char path[PATH_MAX];

	struct foreign_reply reply;
	int reply_fd;
	size_t size;
};

static char data[FOREIGN_MAX_DATA_BYTES];

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* Finds the inode behind an overlayfs file. overlayfs backs a mapping with the file in the layer,
 * so this maps one page and asks a BPF program which inode that mapping has. */
static int find_real_inode(int fd, struct foreign_inode *ret)
{
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
	if (page == MAP_FAILED)
		return -errno;
	struct real_inode_request request = {.address = (uintptr_t)page};
	union bpf_attr attr;
	memset(&attr, 0, sizeof(attr));
	attr.test.prog_fd = FOREIGN_FD_INODE_PROGRAM;
	attr.test.ctx_in = (uintptr_t)&request;
	attr.test.ctx_size_in = sizeof(request);
	int r = syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)) < 0 ? -errno : 0;
	munmap(page, 1);
	if (r < 0)
		return r;
	/* BPF cannot wait for our mmap lock, and gives no answer if the kernel happens to hold
	 * it. */
	if (!request.number)
		return -EAGAIN;
	*ret = (struct foreign_inode){makedev(request.major, request.minor), request.number};
	return 0;
}

static bool is_local(const struct statfs *system)
{
	static const uint32_t types[] = {
		BTRFS_SUPER_MAGIC,     EROFS_SUPER_MAGIC_V1, EXT4_SUPER_MAGIC, F2FS_SUPER_MAGIC,
		OVERLAYFS_SUPER_MAGIC, SQUASHFS_MAGIC,       TMPFS_MAGIC,      XFS_SUPER_MAGIC,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if ((uint32_t)system->f_type == types[i])
			return true;
	return false;
}

static int identify(struct job *job, int path_fd)
{
	struct foreign_info *info = &job->reply.info;
	auto_close int fd = file_reopen_regular(path_fd);
	if (fd < 0)
		return fd;
	ssize_t n = pread(fd, data, SELFMAG, 0);
	if (n < 0)
		return -errno;
	info->is_elf = n == SELFMAG && memcmp(data, ELFMAG, SELFMAG) == 0;
	info->inode = (struct foreign_inode){info->st.st_dev, info->st.st_ino};
	struct statfs system;
	if (!info->is_elf || fstatfs(fd, &system) < 0)
		return 0;
	info->is_local = is_local(&system);
	info->is_layered = job->request.has_inode_program && system.f_type == OVERLAYFS_SUPER_MAGIC;
	return info->is_layered ? find_real_inode(fd, &info->inode) : 0;
}

static int examine(struct job *job, int fd)
{
	unsigned flags = job->request.flags;
	if (flags & FOREIGN_UNSEEN)
		return 0;
	if (fstat(fd, &job->reply.info.st) < 0)
		return -errno;
	if ((job->reply.info.st.st_mode & S_IFMT) != (flags & FOREIGN_FOLDER ? S_IFDIR : S_IFREG))
		return -EBADFD;
	return flags & FOREIGN_IDENTIFY ? identify(job, fd) : 0;
}

static int run_examine(struct job *job)
{
	return examine(job, job->fd);
}

static int run_open(struct job *job)
{
	unsigned flags = job->request.flags;
	if (flags & FOREIGN_AS_USER) {
		auto_free(rights) user = rights_new_confined(job->request.uid, job->request.gid);
		job->reply_fd = rights_find_in_root(user, job->fd, job->path, R_OK);
	} else {
		job->reply_fd = file_open_path(job->fd, job->path, foreign_open_flags(flags),
					       foreign_resolve_flags(flags));
	}
	return job->reply_fd < 0 ? job->reply_fd : examine(job, job->reply_fd);
}

static int run_read(struct job *job)
{
	auto_close int fd = fcntl(job->fd, F_GETFL) & O_PATH ? file_reopen_regular(job->fd)
							     : g_steal_fd(&job->fd);
	if (fd < 0)
		return fd;
	/* Loop, because a file in /proc returns at most a page for each read. */
	for (size_t wanted = MIN(job->request.size, sizeof(data)); job->size < wanted;) {
		ssize_t n = pread(fd, data + job->size, wanted - job->size,
				  (off_t)(job->request.offset + job->size));
		if (n <= 0)
			return n < 0 ? -errno : 0;
		job->size += (size_t)n;
	}
	return 0;
}

static int run_read_memory(struct job *job)
{
	size_t size = MIN(job->request.size, sizeof(data));
	ssize_t n = process_vm_readv(job->request.tid, &(struct iovec){data, size}, 1,
				     &(struct iovec){(void *)job->request.offset, size}, 1, 0);
	job->size = (size_t)MAX(n, 0);
	return n < 0 && errno != EFAULT ? -errno : 0;
}

static int copy(struct job *job, int to_fd)
{
	auto_close int fd = file_reopen_regular(job->fd);
	if (fd < 0)
		return fd;
	for (uint64_t size = 0;;) {
		ssize_t n = read(fd, data, sizeof(data));
		if (n <= 0)
			return n < 0 ? -errno : 0;
		size += (uint64_t)n;
		int r = size > job->request.size ? -EFBIG : file_write_all(to_fd, data, (size_t)n);
		if (r < 0)
			return r;
	}
}

static int list(struct job *job, int to_fd)
{
	int fd = openat(job->fd, ".", O_RDONLY | O_DIRECTORY);
	g_autoptr(DIR) dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return -errno;
	size_t size = 0;
	const struct dirent *entry;
	for (uint64_t n = 0; n < job->request.size && (entry = readdir(dir)); n++) {
		size += (size_t)snprintf(data + size, sizeof(data) - size, "%s/", entry->d_name);
		if (sizeof(data) - size > PATH_MAX)
			continue;
		int r = file_write_all(to_fd, data, size);
		if (r < 0)
			return r;
		size = 0;
	}
	return file_write_all(to_fd, data, size);
}

static int run_into_memory(struct job *job)
{
	job->reply_fd = memfd_create(FOREIGN_PROGRAM, 0);
	if (job->reply_fd < 0)
		return -errno;
	int r = (job->request.operation == FOREIGN_COPY ? copy : list)(job, job->reply_fd);
	return r < 0 ? r : lseek(job->reply_fd, 0, SEEK_SET) < 0 ? -errno : 0;
}

static int run_real_path(struct job *job)
{
	if (!realpath(job->path, data))
		return -errno;
	job->size = strlen(data);
	return 0;
}

static int (*const operations[])(struct job *job) = {
	[FOREIGN_OPEN] = run_open,
	[FOREIGN_EXAMINE] = run_examine,
	[FOREIGN_READ] = run_read,
	[FOREIGN_COPY] = run_into_memory,
	[FOREIGN_LIST] = run_into_memory,
	[FOREIGN_REAL_PATH] = run_real_path,
	[FOREIGN_READ_MEMORY] = run_read_memory,
};

int main(void)
{
	for (bool is_first = true;; is_first = false) {
		struct job job = {.reply_fd = -1};
		struct iovec request[] = {{&job.request, sizeof(job.request)},
					  {job.path, sizeof(job.path) - 1}};
		if (foreign_receive(FOREIGN_FD_SOCKET, request, &job.fd) < 0 ||
		    job.request.operation >= G_N_ELEMENTS(operations)) {
			if (is_first)
				fputs(FOREIGN_PROGRAM " is started by profd, and is of no use by "
						      "itself.\n",
				      stderr);
			return is_first;
		}
		job.reply.result = operations[job.request.operation](&job);
		close_fd(&job.fd);
		struct iovec reply[] = {{&job.reply, sizeof(job.reply)}, {data, job.size}};
		if (foreign_send(FOREIGN_FD_SOCKET, reply,
				 job.reply.result == 0 ? job.reply_fd : -1) < 0)
			return 0;
		close_fd(&job.reply_fd);
	}
}
