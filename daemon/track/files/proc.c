#include "track/files/proc.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "track/files/foreign.h"
#include "track/files/trouble.h"

#define MAX_MAPS_SIZE (1 << 30)
/* Past this many mappings, only the first of each file is taken. */
#define MAX_REPEATED_MAPS 16384
#define MAX_PATHS_BYTES (1 << 20)
#define MAPS_CHUNK_BYTES (64 << 10)
#define PATH_OVERHEAD_BYTES 160
#define MAX_NEIGHBOURS 32

int proc_open(pid_t id)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", id);
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? trouble_note(-errno) : fd;
}

static int open_if_living(pid_t id)
{
	auto_close int fd = proc_open(id);
	char byte;
	return fd >= 0 && readlinkat(fd, "exe", &byte, 1) > 0 ? g_steal_fd(&fd) : -ESRCH;
}

int proc_open_living(pid_t pid, pid_t tid)
{
	/* /proc/TID exists for every thread although it is not listed, and it has map_files. */
	int fd = open_if_living(pid);
	if (fd < 0 && tid > 0 && tid != pid)
		fd = open_if_living(tid);
	if (fd >= 0)
		return fd;

	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	for (const char *name; fd < 0 && threads && (name = g_dir_read_name(threads));)
		fd = open_if_living((pid_t)strtol(name, NULL, 10));
	return fd;
}

bool proc_map_is_anonymous(const char *path, uint64_t inode)
{
	static const char *const prefixes[] = {"/anon_hugepage", "/dev/hugepages/", "/dev/zero",
					       "/SYSV"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(path, prefixes[i]))
			return true;
	return inode ? strstr(path, "/libhugetlbfs.tmp.") != NULL : !g_str_equal(path, "[vdso]");
}

static void clear_map(gpointer data)
{
	struct proc_map *map = data;
	g_ref_string_release(map->path);
	g_clear_pointer(&map->neighbours, g_array_unref);
}

static GArray *maps_new(void)
{
	GArray *maps = g_array_new(FALSE, FALSE, sizeof(struct proc_map));
	g_array_set_clear_func(maps, clear_map);
	return maps;
}

static char *own_path(const char *shown, const char *root)
{
	g_autoptr(GString) path = g_string_new(shown);
	g_string_replace(path, "\\012", "\n", 0);
	size_t n = strlen(root);
	return g_strdup(g_str_has_prefix(path->str, root) && path->str[n] == '/' ? path->str + n
										 : path->str);
}

/* "START-END PERMISSIONS OFFSET DEVICE INODE   PATH" */
static bool parse_line(char *line, const char *root, bool only_code, struct proc_map *ret)
{
	char *at;
	ret->start = strtoull(line, &at, 16);
	if (*at != '-')
		return false;
	ret->end = strtoull(at + 1, &at, 16);
	if (strnlen(at, 6) < 6 || (only_code && at[3] != 'x'))
		return false;
	ret->offset = strtoull(at + 6, &at, 16);
	at = *at ? strchr(at + 1, ' ') : NULL;
	if (!at)
		return false;
	ret->inode = strtoull(at, &at, 10);
	ret->path = own_path(at + strspn(at, " "), root);
	return true;
}

/* Adds the line's mapping to the neighbours of anonymous code, if it is that of a file. */
static void add_neighbour(struct proc_map *code, char *line, const char *root, unsigned *n_added)
{
	struct proc_map map = {0};
	if (*n_added == MAX_NEIGHBOURS || !parse_line(line, root, false, &map))
		return;
	g_autofree char *path = map.path;
	if (!map.inode || proc_map_is_anonymous(path, map.inode) || strlen(path) > PATH_MAX)
		return;
	map.path = g_ref_string_new(path);
	code->neighbours = code->neighbours ?: maps_new();
	g_array_append_val(code->neighbours, map);
	++*n_added;
}

static GArray *parse_maps(FILE *file, const char *root)
{
	GArray *maps = maps_new();
	g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *line = NULL;
	g_autoptr(GString) previous = g_string_new(NULL);
	size_t line_room = 0, size = 0, room = MAX_PATHS_BYTES;
	unsigned n_neighbours = 0;
	bool has_gap = false, follows_anonymous = false;
	for (ssize_t n; size < MAX_MAPS_SIZE && (n = getline(&line, &line_room, file)) > 0;
	     size += n, g_string_assign(previous, line)) {
		struct proc_map map = {.follows_gap = has_gap};
		*strchrnul(line, '\n') = '\0';
		if (follows_anonymous)
			add_neighbour(&g_array_index(maps, struct proc_map, maps->len - 1), line,
				      root, &n_neighbours);
		follows_anonymous = false;
		if (!parse_line(line, root, true, &map))
			continue;
		g_autofree char *path = map.path;
		char *known = g_hash_table_lookup(paths, path);
		size_t bytes = known ? 0 : PATH_OVERHEAD_BYTES + strlen(path);
		/* A new path may take at most 1/128 of the remaining room, so that long paths
		 * cannot crowd out the short ones of real libraries. */
		has_gap = known ? maps->len >= MAX_REPEATED_MAPS : bytes * 128 > room;
		if (has_gap)
			continue;
		room -= bytes;
		map.path = known ? g_ref_string_acquire(known) : g_ref_string_new(path);
		g_hash_table_add(paths, map.path);
		follows_anonymous = proc_map_is_anonymous(path, map.inode);
		if (follows_anonymous)
			add_neighbour(&map, previous->str, root, &n_neighbours);
		g_array_append_val(maps, map);
	}
	fclose(file);
	return maps;
}

GArray *proc_parse_maps(char *text, const char *root)
{
	return parse_maps(fmemopen(text, strlen(text), "r"), root);
}

struct maps_file {
	int fd;
	off_t offset;
	int error;
};

/* Reads through profd-files, because reading a maps file takes the process's mmap lock, which the
 * process may hold while it waits for a stalled mount. */
static ssize_t read_maps_file(void *maps_file, char *buffer, size_t size)
{
	struct maps_file *f = maps_file;
	ssize_t n = f->error ?: foreign_read(f->fd, buffer, size, f->offset);
	f->error = (int)MIN(n, 0);
	f->offset += MAX(n, 0);
	return MAX(n, 0);
}

int proc_read_maps(int proc_fd, GArray **ret)
{
	char root[PATH_MAX] = {0};
	if (readlinkat(proc_fd, "root", root, sizeof(root) - 1) < 0)
		return -ESRCH;
	auto_close int fd = openat(proc_fd, "maps", O_RDONLY | O_CLOEXEC);
	struct maps_file state = {fd};
	FILE *file =
		fd < 0 ? NULL : fopencookie(&state, "r", (cookie_io_functions_t){read_maps_file});
	if (!file)
		return trouble_note(-errno);
	g_autofree char *buffer = g_malloc(MAPS_CHUNK_BYTES);
	setvbuf(file, buffer, _IOFBF, MAPS_CHUNK_BYTES);
	g_autoptr(GArray) maps = parse_maps(file, root);
	if (state.error)
		return state.error;
	/* If the process exits during the read, the list is silently cut short. Check that it is
	 * alive. */
	if (!maps->len || readlinkat(proc_fd, "root", root, 1) < 0)
		return -ESRCH;
	*ret = g_steal_pointer(&maps);
	return 0;
}

/* Returns the last number on the line that starts with `key`, or -1. */
static long last_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	if (!line)
		return -1;
	const char *end = strchrnul(line + 1, '\n'), *tab = memrchr(line, '\t', end - line);
	return tab ? strtol(tab, NULL, 10) : -1;
}

int proc_read_identity(int proc_fd, struct proc_identity *ret)
{
	g_autofree char *status = NULL;
	int r = file_read(proc_fd, "status", 1 << 20, &status, NULL);
	if (r < 0)
		return trouble_note(r);
	/* The last uid on the line is the file system uid, which owns the files that the process
	 * creates. */
	long pid = last_number(status, "\nNStgid:"), uid = last_number(status, "\nUid:");
	if (pid <= 0 || uid < 0)
		return -ESRCH;
	const char *line = strstr(status, "\nCapEff:");
	uint64_t capabilities = line ? g_ascii_strtoull(strchr(line, ':') + 1, NULL, 16) : 0;
	*ret = (struct proc_identity){(pid_t)pid, (uid_t)uid, (gid_t)last_number(status, "\nGid:"),
				      capabilities &
					      (1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH)};
	return 0;
}

pid_t proc_read_inner_tid(int proc_fd, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("task/%d/status", tid), *status = NULL;
	int r = file_read(proc_fd, path, 1 << 20, &status, NULL);
	if (r < 0)
		return r;
	long inner_tid = last_number(status, "\nNSpid:");
	return inner_tid > 0 ? (pid_t)inner_tid : -ESRCH;
}
