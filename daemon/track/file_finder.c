#include "track/file_finder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "track/proc.h"

static struct file_place *open_place(struct file_place *place)
{
	if (!place->opened) {
		place->opened = true;
		place->proc_fd = place->pid > 0 ? proc_open_living(place->pid, place->tid) : -1;
		place->root_fd = openat(place->proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	return place;
}

struct file_finder file_finder_start(pid_t pid, pid_t tid, const struct ancestors *ancestors)
{
	struct file_finder f = {{
		[FIND_IN_PROCESS] = {.pid = pid, .tid = tid},
		[FIND_IN_INIT] = {.pid = 1},
		[FIND_IN_SELF] = {.pid = getpid()},
	}};
	for (int i = 0; i < MAX_ANCESTORS; i++)
		f.places[FIND_IN_ANCESTORS + i].pid = ancestors->pids[i];
	open_place(&f.places[FIND_IN_PROCESS]);
	return f;
}

void file_finder_end(struct file_finder *f)
{
	for (struct file_place *place = f->places; place < f->places + N_FIND_PLACES; place++) {
		if (!place->opened)
			continue;
		close_fd(&place->proc_fd);
		close_fd(&place->root_fd);
		g_clear_pointer(&place->maps, g_array_unref);
	}
}

/* overlayfs puts the number of the layer into the high bits of what stat() shows. */
static bool same_inode(uint64_t a, uint64_t b)
{
	return (uint32_t)a == (uint32_t)b;
}

static int open_map_file(int proc_fd, uint64_t start, uint64_t end, uint64_t inode)
{
	char name[64];
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, start, end);
	auto_close int path_fd = openat(proc_fd, name, O_PATH | O_CLOEXEC);
	struct stat st;
	if (path_fd < 0 || fstat(path_fd, &st) < 0)
		return -errno;
	return !inode || same_inode(st.st_ino, inode) ? file_reopen_regular(path_fd) : -ESTALE;
}

static int open_through_process(struct file_place *place, const struct wanted_file *wanted)
{
	int fd = open_map_file(place->proc_fd, wanted->start, wanted->end, wanted->inode);
	if (fd >= 0 || (!place->maps && proc_read_maps(place->proc_fd, &place->maps) < 0))
		return fd;

	/* The mapping was split since; or it is on overlayfs, where stat() may show another inode.
	 */
	for (guint i = 0; i < place->maps->len && fd < 0; i++) {
		const struct proc_map *map = &g_array_index(place->maps, struct proc_map, i);
		if (map->start < wanted->end && wanted->start < map->end &&
		    same_inode(map->inode, wanted->inode))
			fd = open_map_file(place->proc_fd, map->start, map->end, 0);
	}
	return fd;
}

static int open_by_path(const struct file_place *place, const struct wanted_file *wanted)
{
	auto_close int fd = file_open_in_root(place->root_fd, wanted->path);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return -ENOENT;
	/* A file that was built again may have the old one's inode number. */
	int64_t written_ns = st.st_ctim.tv_sec * (int64_t)NSEC_PER_SEC + st.st_ctim.tv_nsec;
	if (!same_inode(st.st_ino, wanted->inode) || written_ns > wanted->mapped_wall_ns)
		return -ESTALE;
	return g_steal_fd(&fd);
}

int file_finder_open(struct file_finder *f, const struct wanted_file *wanted, int *ret_root_fd)
{
	for (int i = 0; i < N_FIND_PLACES; i++) {
		struct file_place *place = open_place(&f->places[i]);
		int fd = i < FIND_IN_INIT ? open_through_process(place, wanted) : -ENOENT;
		if (fd < 0)
			fd = open_by_path(place, wanted);
		if (fd >= 0) {
			*ret_root_fd = fcntl(place->root_fd, F_DUPFD_CLOEXEC, 0);
			return fd;
		}
	}
	return -ENOENT;
}
