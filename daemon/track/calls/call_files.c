/* Lists the ELF files in which to look for functions to count. The resolver knows only the files of
 * processes that it has sampled, and a function may be called by a process that is nearly idle. So
 * the files are looked up again here, through /proc. */
#include "track/calls/call_plan.h"
#include "track/files/file_finder.h"
#include "track/files/proc.h"
#include "track/files/trouble.h"
#include "track/object.h"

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

struct search {
	GArray *files;
	char *unread;
};

static void add_file(struct search *s, struct file_finder *finder, const struct proc_map *map)
{
	struct wanted_file wanted = {map->start, map->end, map->inode, map->path, INT64_MAX};
	struct call_file file = {.path = g_strdup(map->path), .inode = map->inode, .root_fd = -1};
	file.fd = file_finder_open(finder, &wanted, &file.root_fd);
	file.info = finder->found;
	file.id = object_id_of(&file.info);
	if (trouble_is(file.fd) && !s->unread)
		s->unread = g_strdup_printf("%s was not searched: %s.", map->path,
					    trouble_name(file.fd));
	if (file.fd >= 0 && file.info.is_elf && !has_file(s->files, &file.id))
		g_array_append_val(s->files, file);
	else
		clear_file(&file);
}

static void add_files_of(struct search *s, pid_t pid)
{
	struct file_finder finder = file_finder_start(pid, 0, &(struct ancestors){0});
	g_autoptr(GArray) maps = NULL;
	proc_read_maps(finder.places[FIND_IN_PROCESS].proc_fd, &maps);
	for (guint i = 0; maps && i < maps->len && s->files->len <= CALL_MAX_FILES; i++)
		if (g_array_index(maps, struct proc_map, i).inode)
			add_file(s, &finder, &g_array_index(maps, struct proc_map, i));
	file_finder_end(&finder);
}

int call_files_find(const GArray *pids, GArray **ret, char **ret_unread)
{
	struct search s = {g_array_new(FALSE, FALSE, sizeof(struct call_file))};
	g_array_set_clear_func(s.files, clear_file);
	for (guint i = 0; i < pids->len && s.files->len <= CALL_MAX_FILES; i++) {
		uint32_t pid = g_array_index(pids, uint32_t, i);
		if (pid)
			add_files_of(&s, (pid_t)pid);
	}
	*ret = s.files;
	*ret_unread = s.unread;
	return s.files->len > CALL_MAX_FILES ? -E2BIG : 0;
}
