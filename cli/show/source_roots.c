/* A pid may have gone to another process since the sample was taken, and after a reboot so may a
 * cgroup's id. Both are ruled out in the same way: a process counts only if it was already there
 * when the sample was taken. Its start and its root are read through one descriptor of its folder
 * in /proc, which never comes to mean another process. */
#include "cli/show/source_roots.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/os/file.h"
#include "proto/field.h"

#define MAX_OPEN_ROOTS 64
#define MAX_CGROUP_DEPTH 32
#define MAX_PROCS_BYTES (1 << 20)
/* In /proc/PID/stat, counted from the end of the name. */
#define START_FIELD 20
/* /proc counts in ticks, and the wall clock may have been set a little since. */
#define SLACK_MS 1000

struct source_roots {
	GHashTable *results; /* From the JSON text of `processes` to an int. */
};

static void free_result(void *fd)
{
	close_fd(fd);
	g_free(fd);
}

struct source_roots *source_roots_new(void)
{
	struct source_roots *r = g_new(struct source_roots, 1);
	r->results = g_hash_table_new_full(g_str_hash, g_str_equal, free, free_result);
	return r;
}

void source_roots_free(struct source_roots *r)
{
	if (!r)
		return;
	g_hash_table_unref(r->results);
	g_free(r);
}

/* Returns INT64_MAX if the process is gone. */
static int64_t start_wall_ns(int proc_fd)
{
	g_autofree char *text = NULL;
	const char *name_end =
		file_read(proc_fd, "stat", 4096, &text, NULL) < 0 ? NULL : strrchr(text, ')');
	g_auto(GStrv) fields = g_strsplit(name_end ?: "", " ", -1);
	if (g_strv_length(fields) <= START_FIELD)
		return INT64_MAX;
	int64_t ticks = g_ascii_strtoll(fields[START_FIELD], NULL, 10);
	return clock_lead_ns(CLOCK_REALTIME, CLOCK_BOOTTIME) +
	       ticks * ((int64_t)NSEC_PER_SEC / sysconf(_SC_CLK_TCK));
}

/* Looks for the oldest process that started within a range of time. */
struct search {
	int64_t earliest_ms, latest_ns;
	int root_fd; /* Or the errno for source_roots_open(). */
};

static bool is_our_root(int fd)
{
	struct stat ours, theirs;
	return stat("/", &ours) == 0 && fstat(fd, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

static void try_process(struct search *s, int64_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT, pid);
	auto_close int proc_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int64_t start_ns = proc_fd < 0 ? INT64_MAX : start_wall_ns(proc_fd);
	if (start_ns >= s->latest_ns ||
	    start_ns / (int64_t)NSEC_PER_MSEC + SLACK_MS < s->earliest_ms)
		return;
	auto_close int fd = openat(proc_fd, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && s->root_fd < 0 && (errno == EACCES || errno == EPERM))
		s->root_fd = -EACCES;
	/* A runtime may keep a process of its own in the container's cgroup, outside its root. */
	if (fd < 0 || (!s->earliest_ms && is_our_root(fd)))
		return;
	close_fd(&s->root_fd);
	s->root_fd = g_steal_fd(&fd);
	s->latest_ns = start_ns;
}

static void try_members(struct search *s, int cgroup_fd)
{
	g_autofree char *text = NULL;
	file_read(cgroup_fd, "cgroup.procs", MAX_PROCS_BYTES, &text, NULL);
	for (char *rest = text; rest && *rest;)
		try_process(s, g_ascii_strtoll(strsep(&rest, "\n"), NULL, 10));
}

/* Tries the processes in and beneath the cgroup `id`, which is its folder's inode number. */
static void try_cgroup(struct search *s, int parent_fd, const char *name, uint64_t id,
		       bool is_beneath, unsigned depth)
{
	auto_close int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return;
	is_beneath |= st.st_ino == id;
	if (is_beneath)
		try_members(s, fd);
	DIR *folder = depth < MAX_CGROUP_DEPTH ? fdopendir(fd) : NULL;
	if (!folder)
		return;
	fd = -1;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_type == DT_DIR && *entry->d_name != '.')
			try_cgroup(s, dirfd(folder), entry->d_name, id, is_beneath, depth + 1);
	closedir(folder);
}

static void try_container(struct search *s, uint64_t cgroup_id)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return;
	for (const struct mntent *m; s->root_fd == -ESRCH && (m = getmntent(mounts));)
		if (g_str_equal(m->mnt_type, "cgroup2"))
			try_cgroup(s, AT_FDCWD, m->mnt_dir, cgroup_id, false, 0);
	endmntent(mounts);
}

static int open_root(const json_t *processes)
{
	struct search s = {.root_fd = -ESRCH};
	for (size_t i = 0; i < json_array_size(processes) && s.root_fd < 0; i++) {
		const json_t *process = json_array_get(processes, i);
		s.earliest_ms = field_integer(process, "started_ms");
		s.latest_ns = field_integer(process, "seen_ns");
		try_process(&s, field_integer(process, "pid"));
		s.earliest_ms = 0;
		if (s.root_fd == -ESRCH && field_integer(process, "cgroup"))
			try_container(&s, (uint64_t)field_integer(process, "cgroup"));
	}
	return s.root_fd;
}

int source_roots_open(struct source_roots *r, const json_t *processes)
{
	char *key = json_dumps(processes, JSON_COMPACT);
	int *result = g_hash_table_lookup(r->results, key);
	if (result) {
		free(key);
		return *result;
	}
	if (g_hash_table_size(r->results) == MAX_OPEN_ROOTS)
		g_hash_table_remove_all(r->results);
	result = g_new(int, 1);
	*result = open_root(processes);
	g_hash_table_insert(r->results, key, result);
	return *result;
}
