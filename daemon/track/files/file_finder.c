#include "track/files/file_finder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "track/files/proc.h"
#include "track/files/recent_files.h"
#include "track/files/trouble.h"

#define FRESH_MAPPING_NS ((int64_t)NSEC_PER_SEC)

static struct file_place *open_place(struct file_place *place)
{
	if (!place->opened) {
		place->opened = true;
		place->proc_fd = place->pid > 0 ? proc_open_living(place->pid, place->tid) : -1;
		place->root_fd = openat(place->proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (place->root_fd < 0)
			trouble_note(-errno);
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

/* Compares only the low 32 bits, because overlayfs puts the layer's number into the high bits of
 * the inode number that stat() shows. */
static bool same_inode(uint64_t a, uint64_t b)
{
	return (uint32_t)a == (uint32_t)b;
}

static int open_link(int proc_fd, const char *name, uint64_t inode, struct foreign_info *info)
{
	/* Open and examine in two steps, so that a stall is blamed on the file's mount and not on
	 * the process. */
	auto_close int fd = foreign_open(proc_fd, name, FOREIGN_UNSEEN, NULL);
	int r = fd < 0 ? fd : foreign_identify(fd, info);
	if (r < 0)
		return r;
	return !inode || same_inode(info->st.st_ino, inode) ? g_steal_fd(&fd) : -ESTALE;
}

int file_finder_open_mapped(int proc_fd, uint64_t start, uint64_t end, uint64_t inode,
			    struct foreign_info *info)
{
	char name[64];
	snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, start, end);
	return open_link(proc_fd, name, inode, info);
}

static int open_through_process(struct file_place *place, const struct wanted_file *wanted,
				struct foreign_info *info)
{
	int fd = wanted->is_copied ? open_link(place->proc_fd, "exe", wanted->inode, info)
				   : file_finder_open_mapped(place->proc_fd, wanted->start,
							     wanted->end, wanted->inode, info);
	if (fd >= 0 || trouble_is(fd))
		return fd;
	int r = place->maps ? 0 : proc_read_maps(place->proc_fd, &place->maps);
	if (r < 0)
		return r;

	/* The mapping may have been split since, or be on overlayfs, where stat() can show a
	 * different inode. Look for it among the current mappings. */
	for (guint i = 0; i < place->maps->len && fd < 0 && !trouble_is(fd); i++) {
		const struct proc_map *map = &g_array_index(place->maps, struct proc_map, i);
		bool overlaps = map->start < wanted->end && wanted->start < map->end;
		if ((wanted->is_copied ? g_str_has_prefix(map->path, wanted->path) : overlaps) &&
		    same_inode(map->inode, wanted->inode))
			fd = file_finder_open_mapped(place->proc_fd, map->start, map->end, 0, info);
	}
	return fd;
}

/* A rebuilt file may reuse the old file's inode number, so its change time has to be checked. */
static bool has_changed_since_mapped(const struct wanted_file *wanted, const struct stat *st)
{
	return timespec_ns(st->st_ctim) > wanted->mapped_wall_ns;
}

static int open_by_path(const struct file_place *place, const struct wanted_file *wanted,
			struct foreign_info *info)
{
	auto_close int fd = foreign_open(place->root_fd, wanted->path,
					 FOREIGN_IN_ROOT | FOREIGN_IDENTIFY, info);
	if (fd < 0)
		return fd;
	if (!same_inode(info->st.st_ino, wanted->inode) ||
	    has_changed_since_mapped(wanted, &info->st))
		return -ESTALE;
	return g_steal_fd(&fd);
}

/* This trusts the path, so it is only for a fresh mapping. The path of an older one may by now lead
 * into another mount or snapshot, where a different file has the same inode number. */
static int open_recent(const struct file_place *place, const struct wanted_file *wanted,
		       struct foreign_info *info)
{
	int64_t age_ns = (int64_t)clock_ns(CLOCK_REALTIME) - wanted->mapped_wall_ns;
	if (wanted->mapped_wall_ns == INT64_MAX || age_ns > FRESH_MAPPING_NS)
		return -ENOENT;
	auto_close int fd = recent_files_open(place->root_fd, wanted->path, wanted->inode, info);
	return fd < 0 || has_changed_since_mapped(wanted, &info->st) ? -ENOENT : g_steal_fd(&fd);
}

static int open_in_place(struct file_finder *f, int index, const struct wanted_file *wanted)
{
	struct file_place *place = &f->places[index];
	int fd = open_recent(place, wanted, &f->found);
	if (fd >= 0)
		return fd;
	if (index < FIND_IN_INIT)
		fd = open_through_process(place, wanted, &f->found);
	if (fd < 0 && !trouble_is(fd))
		fd = open_by_path(place, wanted, &f->found);
	if (fd >= 0)
		recent_files_add(wanted->inode, &f->found);
	return fd;
}

int file_finder_open(struct file_finder *f, const struct wanted_file *wanted, int *ret_root_fd)
{
	for (int i = 0; i < N_FIND_PLACES; i++) {
		struct file_place *place = open_place(&f->places[i]);
		/* No root means that the process has exited, unless we merely ran out of
		 * descriptors. */
		if (place->root_fd < 0 && trouble_is_descriptors(trouble_peek()))
			return trouble_peek();
		if (place->root_fd < 0)
			continue;
		auto_close int fd = open_in_place(f, i, wanted);
		if (trouble_is(fd))
			return fd;
		if (fd < 0)
			continue;
		int root_fd = fcntl(place->root_fd, F_DUPFD_CLOEXEC, 0);
		if (root_fd < 0)
			return trouble_note(-errno);
		*ret_root_fd = root_fd;
		return g_steal_fd(&fd);
	}
	return -ENOENT;
}
