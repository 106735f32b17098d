#include "track/inspection.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/time_namespace.h"
#include "track/file_finder.h"
#include "track/proc.h"
#include "track/process_maps.h"
#include "track/python_build.h"

struct file_request {
	struct mapped_file
		*file; /* The worker reads only its path and inode, which never change. */
	struct wanted_file wanted;
	enum file_state found;
	int fd, root_fd;
	struct object_id id;
	char *link; /* See find_link(). */
	struct python_build *python;
};

struct inspection {
	struct process *process;
	pid_t pid, tid;
	struct ancestors ancestors;
	int64_t start_wall_ns;
	bool wants_maps;
	GArray *requests;
	struct jit_source *jit_source; /* Borrowed from the process; NULL if it has no JIT code. */

	uint64_t started_ns, finished_ns;
	bool alive;
	GArray *maps;
	struct jit_news *jit_news;
};

static void clear_request(gpointer data)
{
	struct file_request *request = data;
	mapped_file_unref(request->file);
	g_free(request->link);
	python_build_unref(request->python);
	close_fd(&request->fd);
	close_fd(&request->root_fd);
}

static void request_file(struct inspection *i, const struct mapping *m, int64_t wall_offset_ns)
{
	struct file_request request = {
		.file = mapped_file_ref(m->file),
		.wanted = {m->start, m->end, m->file->inode, m->file->path,
			   m->since_ns ? (int64_t)m->since_ns + wall_offset_ns : INT64_MAX},
		.fd = -1,
		.root_fd = -1,
	};
	g_array_append_val(i->requests, request);
}

struct inspection *inspection_new(struct process *process, struct space *space, pid_t tid,
				  const struct jit_budget *jit_budget)
{
	int64_t wall_offset_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC));
	struct inspection *i = g_new(struct inspection, 1);
	*i = (struct inspection){
		.process = process_ref(process),
		.pid = process->pid,
		.tid = tid,
		.ancestors = process->ancestors,
		.start_wall_ns = (int64_t)process->start_ns + wall_offset_ns,
		.wants_maps = !space->complete,
		.requests = g_array_new(FALSE, FALSE, sizeof(struct file_request)),
		.jit_news = jit_map_ask(process->jit, jit_budget),
	};
	g_array_set_clear_func(i->requests, clear_request);
	process->inspecting = true;

	/* Every file is opened now, not only those in this stack: later it may be gone. */
	for (guint n = 0; n < space->mappings->len; n++) {
		const struct mapping *m = space_mapping(space, n);
		if (m->file && m->file->state == FILE_UNOPENED)
			request_file(i, m, wall_offset_ns);
		if (!process->jit_source &&
		    (mapping_is_jit(m) || jit_source_is_dump(m->file->path)))
			process->jit_source = jit_source_new();
	}
	i->jit_source = process->jit_source;
	return i;
}

/* People know Debian's redis-server by that name, but it is a link to redis-check-rdb, and the
 * kernel names only the file. A process is called as it was started, so that name is tried beside
 * it. */
static char *find_link(const struct file_request *r, int proc_fd)
{
	g_autofree char *file = g_path_get_basename(r->wanted.path);
	g_autofree char *comm = NULL;
	if (strstr(file, ".so") || file_read(proc_fd, "comm", NAME_MAX, &comm, NULL) < 0 ||
	    g_str_has_prefix(file, g_strchomp(comm)) || strchr(comm, '/'))
		return NULL;
	g_autofree char *folder = g_path_get_dirname(r->wanted.path);
	g_autofree char *link = g_build_filename(folder, comm, NULL);
	auto_close int fd = file_open_in_root(r->root_fd, link);
	struct object_id id;
	if (fd < 0 || object_identify(fd, &id) < 0 || memcmp(&id, &r->id, sizeof(id)) != 0)
		return NULL;
	return g_steal_pointer(&link);
}

/* Of the process's monotonic clock. One that has ended was probably in the time namespace that its
 * ancestors give their children. */
static int64_t find_clock_offset_ns(const struct file_finder *finder)
{
	struct clock_offsets offsets = {0};
	int r = time_namespace_of_process(finder->places[FIND_IN_PROCESS].proc_fd, &offsets);
	for (int n = FIND_IN_ANCESTORS; r < 0 && n < N_FIND_PLACES && finder->places[n].opened; n++)
		r = time_namespace_of_children(finder->places[n].proc_fd, &offsets);
	return offsets.monotonic_ns;
}

static void open_request(struct inspection *i, struct file_finder *finder, struct file_request *r)
{
	auto_close int root_fd = -1;
	auto_close int fd = file_finder_open(finder, &r->wanted, &root_fd);
	if (fd < 0) {
		r->found = FILE_GONE;
	} else if (jit_source_is_dump(r->wanted.path)) {
		r->found = FILE_DATA;
		jit_source_set_dump(i->jit_source, g_steal_fd(&fd), find_clock_offset_ns(finder));
	} else if (!object_is_elf(fd)) {
		r->found = FILE_DATA;
	} else {
		r->found = object_identify(fd, &r->id) == 0 ? FILE_OBJECT : FILE_GONE;
		r->fd = g_steal_fd(&fd);
		r->root_fd = g_steal_fd(&root_fd);
		r->link = find_link(r, finder->places[FIND_IN_PROCESS].proc_fd);
	}
}

void inspection_run(struct inspection *i, const struct elf_options *options)
{
	i->started_ns = clock_ns(CLOCK_MONOTONIC);
	struct file_finder finder = file_finder_start(i->pid, i->tid, &i->ancestors);
	const struct file_place *own = &finder.places[FIND_IN_PROCESS];
	if (i->wants_maps)
		proc_read_maps(own->proc_fd, &i->maps);
	for (guint n = 0; n < i->requests->len; n++)
		open_request(i, &finder, &g_array_index(i->requests, struct file_request, n));
	if (i->jit_source) {
		jit_source_find_perf_map(i->jit_source, own->proc_fd, own->root_fd,
					 i->start_wall_ns);
		jit_source_read(i->jit_source, i->jit_news);
	}
	char byte;
	i->alive = readlinkat(own->proc_fd, "exe", &byte, 1) > 0;
	file_finder_end(&finder);
	i->finished_ns = clock_ns(CLOCK_MONOTONIC);

	/* This may start a helper, so it comes when nothing more is needed of the process. */
	for (guint n = 0; n < i->requests->len; n++) {
		struct file_request *r = &g_array_index(i->requests, struct file_request, n);
		if (r->found == FILE_OBJECT)
			r->python = python_build_find(options, r->fd);
	}
}

static void apply_request(struct inspection *i, struct file_request *r, GHashTable *objects)
{
	struct mapped_file *file = r->file;
	if (file->state != FILE_UNOPENED)
		return;
	/* A relative that shares the mapping may still be there to open it through. */
	if (r->found == FILE_GONE && !i->alive) {
		file->missed_by = i->process->serial;
		return;
	}
	file->state = r->found;
	if (r->found != FILE_OBJECT)
		return;
	file->object = objects_add(objects, &r->id, file->path, g_steal_fd(&r->fd),
				   g_steal_fd(&r->root_fd));
	/* Reports know an interpreter by its file's name. */
	object_note_link(file->object, r->python ? NULL : r->link);
	if (r->python && !file->object->python)
		file->object->python = g_steal_pointer(&r->python);
}

void inspection_finish(struct inspection *i, struct processes *all, GHashTable *objects,
		       struct jit_budget *jit_budget)
{
	struct process *p = i->process;
	p->inspecting = false;
	if (p->replaced_ns && p->replaced_ns < i->finished_ns)
		i->alive = false;
	if (i->wants_maps)
		processes_take_maps(all, p, i->alive ? i->maps : NULL, i->started_ns);
	for (guint n = 0; n < i->requests->len; n++)
		apply_request(i, &g_array_index(i->requests, struct file_request, n), objects);

	if (i->jit_source && jit_source_found(i->jit_source)) {
		if (!p->jit)
			p->jit = jit_map_new(jit_budget);
		jit_map_add(p->jit, i->jit_news, i->started_ns);
	}
	if (i->jit_source)
		p->jit_read_ns = i->started_ns;

	process_unref(p);
	g_array_unref(i->requests);
	jit_news_free(i->jit_news);
	g_clear_pointer(&i->maps, g_array_unref);
	g_free(i);
}
