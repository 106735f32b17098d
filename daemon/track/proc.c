#include "track/proc.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/file.h"

#define MAX_MAPS_SIZE (32 << 20)

int proc_open(pid_t id)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d", id);
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int open_if_living(pid_t id)
{
	auto_close int fd = proc_open(id);
	char byte;
	return fd >= 0 && readlinkat(fd, "exe", &byte, 1) > 0 ? g_steal_fd(&fd) : -ESRCH;
}

int proc_open_living(pid_t pid, pid_t tid)
{
	/* A thread's folder is there under /proc though it is not listed, and has map_files. */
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

static void clear_map(gpointer map)
{
	g_free(((struct proc_map *)map)->path);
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
static bool parse_line(char *line, const char *root, struct proc_map *ret)
{
	char *at;
	ret->start = strtoull(line, &at, 16);
	if (*at != '-')
		return false;
	ret->end = strtoull(at + 1, &at, 16);
	if (strnlen(at, 6) < 6 || at[3] != 'x')
		return false;
	ret->offset = strtoull(at + 6, &at, 16);
	at = *at ? strchr(at + 1, ' ') : NULL;
	if (!at)
		return false;
	ret->inode = strtoull(at, &at, 10);
	ret->path = own_path(at + strspn(at, " "), root);
	return true;
}

GArray *proc_parse_maps(char *text, const char *root)
{
	GArray *maps = g_array_new(FALSE, FALSE, sizeof(struct proc_map));
	g_array_set_clear_func(maps, clear_map);
	for (char *line; (line = strsep(&text, "\n"));) {
		struct proc_map map;
		if (parse_line(line, root, &map))
			g_array_append_val(maps, map);
	}
	return maps;
}

int proc_read_maps(int proc_fd, GArray **ret)
{
	g_autofree char *text = NULL;
	int r = file_read(proc_fd, "maps", MAX_MAPS_SIZE, &text, NULL);
	if (r < 0)
		return r;
	char root[PATH_MAX] = {0};
	if (!*text || readlinkat(proc_fd, "root", root, sizeof(root) - 1) < 0)
		return -ESRCH;
	*ret = proc_parse_maps(text, root);
	return 0;
}

/* The last number on the line that starts with `key`. */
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
		return r;
	/* The last of the uids is the one that owns the files that the process makes. */
	long pid = last_number(status, "\nNStgid:"), uid = last_number(status, "\nUid:");
	if (pid <= 0 || uid < 0)
		return -ESRCH;
	*ret = (struct proc_identity){(pid_t)pid, (uid_t)uid};
	return 0;
}
