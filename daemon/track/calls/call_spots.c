#include "track/calls/call_spots.h"

#include <unistd.h>

#include "arch_registers.h"
#include "base/cleanup.h"
#include "base/text/text.h"
#include "track/files/file_finder.h"
#include "track/files/proc.h"
#include "track/files/trouble.h"

struct code {
	uint8_t in_file[ARCH_MAX_INSTRUCTION_BYTES], in_process[ARCH_MAX_INSTRUCTION_BYTES];
	ssize_t size; /* Not positive if it cannot be read. */
};

static struct code read_code(const struct call_probe *probe, pid_t pid, pid_t tid, uint64_t address)
{
	struct code c;
	c.size = foreign_read(probe->file->fd, c.in_file, sizeof(c.in_file), (off_t)probe->offset);
	if (c.size > 0)
		c.size = foreign_read_memory(pid, tid, c.in_process, c.size, address);
	return c;
}

bool call_spot_lacks_probe(const struct call_probe *probe, pid_t pid, pid_t tid, uint64_t address)
{
	struct code c = read_code(probe, pid, tid, address);
	return c.size > 0 && c.in_process[0] == c.in_file[0];
}

/* Returns whether the code in the process differs from the file. Patched code must not be probed:
 * the kernel would run the file's instruction in its place, and write that back when the probe is
 * removed. A breakpoint can only be another probe, since a traced process does not get this far. */
static bool is_patched(const struct call_probe *probe, pid_t pid, pid_t tid, uint64_t address)
{
	struct code c = read_code(probe, pid, tid, address);
	for (ssize_t i = 0; i < c.size; i++)
		if (c.in_process[i] != c.in_file[i] && c.in_process[i] != ARCH_BREAKPOINT_BYTE)
			return true;
	return false;
}

/* Compares by inode, because the object id changes when the file is deleted or replaced. */
static bool is_file(int fd, const struct call_file *file)
{
	struct foreign_info info;
	return fd >= 0 && foreign_identify(fd, &info) == 0 &&
	       foreign_inode_equal(info.inode, file->info.inode);
}

bool call_spots_same_name(const char *a, const char *b)
{
	return g_str_equal(text_base_name(a), text_base_name(b));
}

/* Opens the mapping's file and returns the descriptor, if it is `file`. The process's other files
 * are not touched, so that one on a stalled mount does not hold up the count. */
static int open_if_file(struct file_finder *finder, const struct proc_map *map,
			const struct call_file *file)
{
	if (!map->inode ||
	    (map->inode != file->inode && !call_spots_same_name(map->path, file->path)))
		return -ENOENT;
	struct wanted_file wanted = {map->start, map->end, map->inode, map->path, INT64_MAX};
	auto_close int root_fd = -1;
	auto_close int fd = file_finder_open(finder, &wanted, &root_fd);
	return is_file(fd, file) ? g_steal_fd(&fd) : -ENOENT;
}

/* Returns whether `file` is the process's executable. The mappings do not always show that: a
 * program that has moved all of its code has no executable mapping of its file left. */
static bool is_program(int proc_fd, const struct call_file *file)
{
	char path[PATH_MAX] = "";
	if (readlinkat(proc_fd, "exe", path, sizeof(path) - 1) < 0 ||
	    !call_spots_same_name(path, file->path))
		return false;
	auto_close int fd = foreign_open(proc_fd, "exe", FOREIGN_UNSEEN, NULL);
	return is_file(fd, file);
}

static struct call_spot find(struct file_finder *finder, const GArray *maps,
			     const struct call_probe *probe)
{
	const struct file_place *own = &finder->places[FIND_IN_PROCESS];
	struct call_spot spot = {SPOT_ABSENT, -1};
	for (guint i = 0; i < maps->len; i++) {
		const struct proc_map *map = &g_array_index(maps, struct proc_map, i);
		auto_close int fd = open_if_file(finder, map, probe->file);
		spot.has_namesake |=
			map->inode && call_spots_same_name(map->path, probe->file->path);
		if (fd < 0)
			continue;
		spot.kind = SPOT_ALTERED;
		uint64_t address = map->start + (probe->offset - map->offset);
		if (probe->offset >= map->offset && address < map->end &&
		    !is_patched(probe, own->pid, own->tid, address))
			return (struct call_spot){SPOT_FOUND, g_steal_fd(&fd), address};
	}
	if (spot.kind == SPOT_ABSENT && is_program(own->proc_fd, probe->file))
		spot.kind = SPOT_ALTERED;
	return spot;
}

static void clear_spot(gpointer spot)
{
	close_fd(&((struct call_spot *)spot)->fd);
}

int call_spots_find(const struct call_plan *plan, pid_t pid, pid_t tid, uint64_t skipped,
		    GArray **ret)
{
	trouble_take();
	struct file_finder finder = file_finder_start(pid, tid, &(struct ancestors){0});
	g_autoptr(GArray) maps = NULL;
	g_autoptr(GArray) spots = g_array_new(FALSE, FALSE, sizeof(struct call_spot));
	g_array_set_clear_func(spots, clear_spot);
	int r = proc_read_maps(finder.places[FIND_IN_PROCESS].proc_fd, &maps);
	for (guint i = 0; r == 0 && i < plan->probes->len; i++) {
		struct call_spot spot = {SPOT_ABSENT, -1};
		if (!(skipped >> i & 1))
			spot = find(&finder, maps, call_plan_probe(plan, i));
		g_array_append_val(spots, spot);
	}
	file_finder_end(&finder);
	r = trouble_take() ?: r;
	if (r == 0)
		*ret = g_steal_pointer(&spots);
	return r;
}
