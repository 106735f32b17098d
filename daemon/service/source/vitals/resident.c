#include "service/source/vitals/resident.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/os/file.h"
#include "service/discovery/cgroup_role.h"

/* With more than this to read, there is no level. */
#define MAX_PROCS_BYTES (256 << 10)
#define MAX_PATHS 8192
#define MAX_THREADS_TRIED 3

void resident_clear(struct resident *r)
{
	g_clear_pointer(&r->pids, g_array_unref);
	g_clear_pointer(&r->paths, g_ptr_array_unref);
}

void resident_count_processes(struct resident *r, GArray *pids)
{
	resident_clear(r);
	*r = (struct resident){r->allowance, pids, g_ptr_array_new_with_free_func(g_free)};
}

void resident_count_cgroups(struct resident *r, const GPtrArray *paths)
{
	resident_count_processes(r, g_array_new(FALSE, FALSE, sizeof(pid_t)));
	for (guint i = 0; i < paths->len; i++)
		g_ptr_array_add(r->paths, g_strdup(paths->pdata[i]));
}

void resident_count_instance(struct resident *r, const struct instance *instance)
{
	resident_count_processes(r, g_array_new(FALSE, FALSE, sizeof(pid_t)));
	g_ptr_array_add(r->paths, g_strdup(instance->path));
	r->only = instance;
}

bool resident_is_nested(const struct instance *outer, const char *path)
{
	struct cgroup_role role = cgroup_role_of(path, outer->kind);
	g_free(role.name);
	return outer->kind == INSTANCE_OTHER || role.kind != INSTANCE_OTHER;
}

/* Returns false if the task is there but has no memory. statm shows counters, and unlike the other
 * files on a process's memory it takes none of the process's locks. */
static bool add_statm(struct resident *r, const char *folder)
{
	g_autofree char *name = g_strconcat(folder, "/statm", NULL);
	auto_close int fd = open(name, O_RDONLY | O_CLOEXEC);
	char text[160] = "", *at = text;
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0) {
		r->has_failed |= errno != ENOENT && errno != ESRCH;
		return true;
	}
	uint64_t n_pages = g_ascii_strtoull(at, &at, 10);
	uint64_t resident_bytes = g_ascii_strtoull(at, &at, 10) * getpagesize();
	uint64_t shared_bytes = g_ascii_strtoull(at, &at, 10) * getpagesize();
	/* The workers of a service map the same files and shared memory, which count once. */
	r->private_bytes += resident_bytes - MIN(shared_bytes, resident_bytes);
	r->shared_bytes = MAX(r->shared_bytes, shared_bytes);
	return n_pages;
}

static void add_process(struct resident *r, const struct meters *m, pid_t pid)
{
	g_autofree char *folder = g_strdup_printf("%s/%d", meters_mounts(m)->proc, pid);
	if (add_statm(r, folder))
		return;
	/* Once the main thread has exited, only the other threads show the memory. */
	g_autofree char *tasks = g_strconcat(folder, "/task", NULL);
	g_autoptr(GDir) threads = g_dir_open(tasks, 0, NULL);
	const char *tid;
	for (int n = 0; n < MAX_THREADS_TRIED && threads && (tid = g_dir_read_name(threads)); n++) {
		g_autofree char *thread = g_build_filename(tasks, tid, NULL);
		r->allowance.n_spent++;
		if (add_statm(r, thread))
			return;
	}
}

static void add_cgroup(struct resident *r, struct meters *m, const char *path, uint64_t now_ns)
{
	struct memory_reading memory;
	if (!r->only && meters_read_memory(m, path, now_ns, &memory)) {
		r->private_bytes += memory.rss_bytes;
		return;
	}
	r->allowance.n_spent += !r->only;

	g_autofree char *name = g_strconcat(meters_mounts(m)->cgroups, path, "/cgroup.procs", NULL);
	g_autofree char *text = NULL;
	int result = file_read(AT_FDCWD, name, MAX_PROCS_BYTES, &text, NULL);
	/* A threaded cgroup refuses, since its processes are listed in an ancestor. */
	r->has_failed |=
		result < 0 && result != -ENOENT && result != -ENODEV && result != -EOPNOTSUPP;
	for (char *at = text, *line; (line = strsep(&at, "\n"));) {
		pid_t pid = (pid_t)g_ascii_strtoll(line, NULL, 10);
		r->has_failed |= *line && !pid; /* It is outside our pid namespace. */
		if (pid)
			g_array_append_val(r->pids, pid);
	}

	if (r->only && r->only->kind == INSTANCE_OTHER)
		return;
	g_autoptr(GPtrArray) children = meters_list_children(m, path, MAX_PATHS);
	r->has_failed |= r->paths->len + children->len >= MAX_PATHS;
	r->allowance.n_spent += children->len / 8.0;
	for (guint i = 0; i < children->len; i++)
		if (!r->only || !resident_is_nested(r->only, children->pdata[i]))
			g_ptr_array_add(r->paths, g_steal_pointer(&children->pdata[i]));
}

bool resident_advance(struct resident *r, struct meters *m, uint64_t now_ns, uint64_t *ret_bytes)
{
	if (!resident_is_counting(r))
		return false;
	while (!r->has_failed && (r->pids->len || r->paths->len)) {
		if (!allowance_left(&r->allowance, now_ns))
			return false;
		r->allowance.n_spent++;
		if (r->pids->len) {
			add_process(r, m, g_array_index(r->pids, pid_t, r->pids->len - 1));
			g_array_set_size(r->pids, r->pids->len - 1);
		} else {
			g_autofree char *path =
				g_ptr_array_steal_index(r->paths, r->paths->len - 1);
			add_cgroup(r, m, path, now_ns);
		}
	}
	resident_clear(r);
	if (!r->has_failed)
		*ret_bytes = r->private_bytes + r->shared_bytes;
	return !r->has_failed;
}
