/* The recorder knows only the files of processes that it has sampled, and a function may be called
 * by one that is nearly idle. So these are looked up afresh. */
#include "track/call_plan.h"
#include "track/file_finder.h"
#include "track/object.h"
#include "track/proc.h"

static void clear_file(gpointer data)
{
	struct call_file *file = data;
	g_free(file->path);
	close_fd(&file->fd);
	close_fd(&file->root_fd);
}

static bool has_file(const GArray *files, const struct object_id *id)
{
	for (guint i = 0; i < files->len; i++)
		if (object_id_equal(&g_array_index(files, struct call_file, i).id, id))
			return true;
	return false;
}

static void add_file(GArray *files, struct file_finder *finder, const struct proc_map *map)
{
	struct wanted_file wanted = {map->start, map->end, map->inode, map->path, INT64_MAX};
	struct call_file file = {.inode = map->inode, .root_fd = -1};
	file.fd = file_finder_open(finder, &wanted, &file.root_fd);
	file.path = g_strdup(map->path);
	if (file.fd >= 0 && object_is_elf(file.fd) && object_identify(file.fd, &file.id) == 0 &&
	    !has_file(files, &file.id))
		g_array_append_val(files, file);
	else
		clear_file(&file);
}

static void add_files_of(GArray *files, pid_t pid)
{
	struct file_finder finder = file_finder_start(pid, 0, &(struct ancestors){0});
	g_autoptr(GArray) maps = NULL;
	proc_read_maps(finder.places[FIND_IN_PROCESS].proc_fd, &maps);
	for (guint i = 0; maps && i < maps->len && files->len <= CALL_MAX_FILES; i++)
		if (g_array_index(maps, struct proc_map, i).inode)
			add_file(files, &finder, &g_array_index(maps, struct proc_map, i));
	file_finder_end(&finder);
}

int call_files_find(const GArray *pids, GArray **ret)
{
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct call_file));
	g_array_set_clear_func(files, clear_file);
	for (guint i = 0; i < pids->len; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);
		if (pid)
			add_files_of(files, (pid_t)pid);
		if (files->len > CALL_MAX_FILES)
			return -E2BIG;
	}
	*ret = g_steal_pointer(&files);
	return 0;
}
