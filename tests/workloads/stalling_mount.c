/* stalling_mount FOLDER MOUNT_POINT: shows a folder through FUSE, in a mount namespace of its own.
 * Each line of input says which requests get no answer from then on, and is echoed:
 *   all     every request
 *   reads   only reads
 *   none
 * A stall ends by itself after two minutes, and the mount when the input does. */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse3/fuse.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#define MAX_STALL_MS 120000
#define LOOK_GAP_MS 20

enum stall {
	STALL_NONE,
	STALL_READS,
	STALL_ALL
};

static _Atomic enum stall stall;
static int folder_fd;

static void wait_out(enum stall least)
{
	for (int ms = 0; stall >= least; ms += LOOK_GAP_MS) {
		usleep(LOOK_GAP_MS * 1000);
		if (ms >= MAX_STALL_MS)
			stall = STALL_NONE;
	}
}

static int on_getattr(const char *path, struct stat *st, struct fuse_file_info *file)
{
	wait_out(STALL_ALL);
	return fstatat(folder_fd, path + 1, st, AT_EMPTY_PATH) < 0 ? -errno : 0;
}

static int on_open(const char *path, struct fuse_file_info *file)
{
	wait_out(STALL_ALL);
	int fd = openat(folder_fd, path + 1, O_RDONLY);
	file->fh = fd;
	/* Or an open by anybody would stop the programs that run from the file. */
	file->keep_cache = 1;
	return fd < 0 ? -errno : 0;
}

static int on_read(const char *path, char *data, size_t size, off_t offset,
		   struct fuse_file_info *file)
{
	wait_out(STALL_READS);
	ssize_t n = pread((int)file->fh, data, size, offset);
	return n < 0 ? -errno : (int)n;
}

static int on_flush(const char *path, struct fuse_file_info *file)
{
	wait_out(STALL_ALL);
	return 0;
}

static int on_release(const char *path, struct fuse_file_info *file)
{
	return close((int)file->fh);
}

static void *follow_input(void *unused)
{
	for (char line[16]; fgets(line, sizeof(line), stdin);) {
		stall = strcmp(line, "all\n") == 0     ? STALL_ALL
			: strcmp(line, "reads\n") == 0 ? STALL_READS
						       : STALL_NONE;
		fputs(line, stdout);
		fflush(stdout);
	}
	_exit(0);
}

static void *on_init(struct fuse_conn_info *connection, struct fuse_config *config)
{
	config->use_ino = 1;
	config->attr_timeout = config->entry_timeout = 0;
	connection->want &= ~FUSE_CAP_AUTO_INVAL_DATA;
	pthread_create(&(pthread_t){0}, NULL, follow_input, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.init = on_init,
		.getattr = on_getattr,
		.open = on_open,
		.read = on_read,
		.flush = on_flush,
		.release = on_release,
	};
	if (argc != 3 || (folder_fd = open(argv[1], O_PATH)) < 0 || unshare(CLONE_NEWNS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
		return 2;
	char options[] = "allow_other,max_threads=200,max_idle_threads=200";
	char *arguments[] = {argv[0], "-f", "-o", options, argv[2]};
	return fuse_main(5, arguments, &operations, NULL);
}
