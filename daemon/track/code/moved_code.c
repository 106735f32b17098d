#include "track/code/moved_code.h"

#include <errno.h>

#include "base/cleanup.h"
#include "track/files/file_finder.h"
#include "track/files/proc.h"

#define N_BLOCKS 8
#define BLOCK_BYTES 512
/* A copy may hold breakpoints, and code that the program has patched. */
#define MAX_DIFFERING_BYTES (BLOCK_BYTES / 16)

int moved_code_compare(pid_t pid, pid_t tid, uint64_t start, uint64_t end, int fd, uint64_t offset)
{
	unsigned n_same = 0, n_other = 0;
	for (uint64_t i = 0; i < N_BLOCKS && n_other <= N_BLOCKS / 4; i++) {
		uint8_t in_memory[BLOCK_BYTES], in_file[BLOCK_BYTES] = {0};
		/* The blocks lie ever further apart, as a huge page may be mostly empty. */
		uint64_t at = i ? (end - start - BLOCK_BYTES) >> (N_BLOCKS - 1 - i) : 0;
		if (foreign_read_memory(pid, tid, in_memory, BLOCK_BYTES, start + at) !=
		    BLOCK_BYTES)
			return -EFAULT;
		if (foreign_read(fd, in_file, BLOCK_BYTES, (off_t)(offset + at)) < 0)
			return 0;
		/* A zero says nothing: it may be the padding of either. */
		unsigned n_used = 0, n_differing = 0;
		for (size_t n = 0; n < BLOCK_BYTES; n++) {
			n_used += in_memory[n] != 0;
			n_differing += in_memory[n] && in_memory[n] != in_file[n];
		}
		if (n_differing > MIN(MAX_DIFFERING_BYTES, n_used / 4))
			n_other++;
		else
			n_same += n_used > 0;
	}
	return n_other <= N_BLOCKS / 4 && n_same > n_other;
}

/* Tries the file of a neighbouring mapping. Linkers keep the distance between two segments the same
 * in the file as in memory, or let them share a page of the file, or begin the file with the code.
 */
static bool try_neighbour(const struct file_place *process, struct proc_map *map,
			  const struct proc_map *other)
{
	struct foreign_info info;
	auto_close int fd =
		file_finder_open_mapped(process->proc_fd, other->start, other->end, 0, &info);
	if (fd < 0 || !info.is_elf)
		return false;
	uint64_t level = other->offset + map->start - other->start, page = getpagesize();
	const uint64_t offsets[] = {level, other->start < map->start ? level - page : level + page,
				    0};
	for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
		if (offsets[i] >= (uint64_t)info.st.st_size ||
		    moved_code_compare(process->pid, process->tid, map->start, map->end, fd,
				       offsets[i]) <= 0)
			continue;
		g_ref_string_release(map->path);
		map->path = g_ref_string_acquire(other->path);
		map->inode = other->inode;
		map->offset = offsets[i];
		map->is_copy = true;
		return true;
	}
	return false;
}

void moved_code_find(const struct file_finder *finder, GArray *maps)
{
	for (guint i = 0; i < maps->len; i++) {
		struct proc_map *map = &g_array_index(maps, struct proc_map, i);
		for (guint n = 0; map->neighbours && n < map->neighbours->len; n++)
			if (try_neighbour(&finder->places[FIND_IN_PROCESS], map,
					  &g_array_index(map->neighbours, struct proc_map, n)))
				break;
	}
}
