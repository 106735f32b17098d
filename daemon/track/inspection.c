#include "track/inspection.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/os/closer.h"
#include "base/os/file.h"
#include "track/code/moved_code.h"
#include "track/files/file_finder.h"
#include "track/files/proc.h"
#include "track/files/recent_files.h"
#include "track/files/trouble.h"
#include "track/process_maps.h"
#include "track/runtime_file.h"

#define LOG_GAP_NS (60 * NSEC_PER_SEC)
#define OVERHEAD_BYTES 1024

struct file_request {
	struct mapped_file
		*file; /* The worker reads only its path and inode, which never change. */
	struct wanted_file wanted;
	uint64_t offset;
	bool is_needed;        /* The file's object is already known, and has to be opened again. */
	enum file_state found; /* Stays FILE_UNOPENED after a transient error. */
	int fd, root_fd;       /* Either is -1 if descriptors are scarce. */
	struct foreign_info info;
	struct object_id id;
	char *link; /* See find_link(). */
	bool wants_runtime, is_runtime_unknown;
	struct runtime_file *runtime;
};

struct inspection {
	struct process *process;
	pid_t pid, tid;
	struct ancestors ancestors;
	int64_t start_wall_ns, wall_offset_ns;
	bool wants_maps;
	GArray *requests;
	struct code_pages *code_pages;
	GArray *code_reading;
	void *runtime_jobs[MAX_RUNTIMES]; /* NULL for a runtime that takes no part. */

	/* The remaining fields are results. is_crowded means that descriptors were scarce. */
	uint64_t started_ns, finished_ns;
	bool alive, is_crowded;
	int trouble;
	GArray *maps;
};

static void clear_request(gpointer data)
{
	struct file_request *request = data;
	mapped_file_unref(request->file);
	g_free(request->link);
	runtime_file_unref(request->runtime);
	close_later(&request->fd);
	close_later(&request->root_fd);
}

static void request_file(struct inspection *i, const struct mapping *m)
{
	struct file_request request = {
		.file = mapped_file_ref(m->file),
		.wanted = {m->start, m->end, m->file->inode, m->file->path,
			   m->since_ns ? (int64_t)m->since_ns + i->wall_offset_ns : INT64_MAX,
			   m->file->is_copy},
		.offset = m->offset,
		.is_needed = m->file->object != NULL,
		.wants_runtime = !m->file->object || m->file->object->is_runtime_unknown,
		.fd = -1,
		.root_fd = -1,
	};
	g_array_append_val(i->requests, request);
}

struct inspection *inspection_new(struct process *process, struct space *space, pid_t tid,
				  struct code_pages *code_pages,
				  void *const runtimes_shared[MAX_RUNTIMES])
{
	int64_t wall_offset_ns = (int64_t)(clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC));
	struct inspection *i = g_new(struct inspection, 1);
	*i = (struct inspection){
		.process = process_ref(process),
		.pid = process->pid,
		.tid = tid,
		.ancestors = process->ancestors,
		.start_wall_ns = (int64_t)process->start_ns + wall_offset_ns,
		.wall_offset_ns = wall_offset_ns,
		.wants_maps = !space->complete,
		.requests = g_array_new(FALSE, FALSE, sizeof(struct file_request)),
		.code_pages = code_pages,
		.code_reading = code_pages_begin_reading(code_pages, process->serial),
	};
	g_array_set_clear_func(i->requests, clear_request);
	process->inspecting = true;

	/* Open every mapped file, not only those in the current stack, since later they may be
	 * gone. */
	g_autoptr(GHashTable) requested = g_hash_table_new(NULL, NULL);
	for (guint n = 0; n < space->mappings->len; n++) {
		const struct mapping *m = space_mapping(space, n);
		const struct object *o = mapping_object(m);
		bool is_due = m->file && m->file->state == FILE_UNOPENED &&
			      (!m->file->is_copy || m->file->has_run);
		if ((is_due || (o && o->is_runtime_unknown)) &&
		    g_hash_table_add(requested, m->file))
			request_file(i, m);
	}
	for (unsigned n = 0; runtimes[n]; n++)
		if (runtimes[n]->inspector)
			i->runtime_jobs[n] =
				runtimes[n]->inspector->begin(runtimes_shared[n], process, space);
	return i;
}

size_t inspection_bytes(const struct inspection *i)
{
	/* The array may be twice as long as it needs to be. */
	return OVERHEAD_BYTES + 2 * i->requests->len * sizeof(struct file_request) +
	       (i->code_reading ? i->code_reading->len * CODE_PAGE_SIZE : 0);
}

void inspection_reopen(struct inspection *i, const struct mapping *m)
{
	request_file(i, m);
}

/* Returns the path of the symlink through which the program was started, or NULL. Users know
 * Debian's redis-server by that name, but it is a link to redis-check-rdb, and the kernel reports
 * only the real file. A process's comm is the name under which it was started, so this checks
 * whether that name in the same folder leads to the same file. */
static char *find_link(const struct file_request *r, int proc_fd)
{
	g_autofree char *file = g_path_get_basename(r->wanted.path);
	g_autofree char *comm = NULL;
	if (strstr(file, ".so") || file_read(proc_fd, "comm", NAME_MAX, &comm, NULL) < 0 ||
	    g_str_has_prefix(file, g_strchomp(comm)) || strchr(comm, '/'))
		return NULL;
	g_autofree char *folder = g_path_get_dirname(r->wanted.path);
	g_autofree char *link = g_build_filename(folder, comm, NULL);
	struct foreign_info info;
	auto_close int fd = recent_files_open(r->root_fd, link, r->wanted.inode, &info);
	if (fd < 0)
		fd = foreign_open(r->root_fd, link, FOREIGN_IN_ROOT, &info);
	if (fd < 0 || info.st.st_dev != r->info.st.st_dev || info.st.st_ino != r->info.st.st_ino)
		return NULL;
	return g_steal_pointer(&link);
}

/* Returns the descriptor number from which descriptors count as scarce. The kernel hands out the
 * lowest free number, so a high one means that few are left. The last quarter is reserved for files
 * that are needed immediately. */
static int first_scarce_fd(void)
{
	struct rlimit files = {0};
	getrlimit(RLIMIT_NOFILE, &files);
	return (int)MIN(files.rlim_cur / 4 * 3, INT_MAX);
}

static struct inspected describe(const struct inspection *i, const struct file_finder *finder)
{
	const struct file_place *own = &finder->places[FIND_IN_PROCESS];
	return (struct inspected){i->pid,       i->tid,           own->proc_fd,
				  own->root_fd, i->start_wall_ns, first_scarce_fd(),
				  finder};
}

/* Returns whether the file has turned out not to be what the mapping holds, or that is not known.
 */
static bool refuse_copy(const struct inspection *i, struct file_request *r, int fd)
{
	if (!r->wanted.is_copied || r->is_needed)
		return false;
	int same =
		moved_code_compare(i->pid, i->tid, r->wanted.start, r->wanted.end, fd, r->offset);
	r->found = trouble_peek() ? FILE_UNOPENED : same < 0 ? FILE_GONE : FILE_DATA;
	return same <= 0;
}

static void open_request(struct inspection *i, struct file_finder *finder, struct file_request *r)
{
	auto_close int root_fd = -1;
	auto_close int fd = file_finder_open(finder, &r->wanted, &root_fd);
	if (fd < 0) {
		r->found = trouble_is(fd) ? FILE_UNOPENED : FILE_GONE;
	} else if (!finder->found.is_elf) {
		r->found = FILE_DATA;
	} else if (!refuse_copy(i, r, fd)) {
		r->found = FILE_OBJECT;
		r->info = finder->found;
		r->id = object_id_of(&r->info);
		r->fd = g_steal_fd(&fd);
		r->root_fd = g_steal_fd(&root_fd);
		r->link = find_link(r, finder->places[FIND_IN_PROCESS].proc_fd);
	}
}

/* Moves the thread's trouble into the inspection, and returns whether there was any. */
static bool take_trouble(struct inspection *i)
{
	int trouble = trouble_take();
	i->trouble = i->trouble ?: trouble;
	return trouble;
}

static void find_runtime(struct inspection *i, const struct elf_options *options,
			 struct file_request *r)
{
	if (r->fd < 0 || !r->wants_runtime)
		return;
	r->runtime = runtime_file_find(options, r->fd, &r->info);
	struct elf_source source = {r->fd, -1, r->wanted.path, r->info.is_layered, r->info.inode};
	bool has_changed = r->runtime && elf_source_check(&source) < 0;
	/* The object is registered despite any trouble, so that its samples can be named once that
	 * is over. */
	r->is_runtime_unknown = take_trouble(i);
	if (has_changed)
		r->found = FILE_UNOPENED;
}

static void open_requests(struct inspection *i, const struct elf_options *options,
			  struct file_finder *finder)
{
	int scarce_fd = first_scarce_fd();
	for (guint n = 0; n < i->requests->len; n++) {
		struct file_request *r = &g_array_index(i->requests, struct file_request, n);
		open_request(i, finder, r);
		take_trouble(i);
		if (MAX(r->fd, r->root_fd) < scarce_fd)
			continue;
		i->is_crowded = true;
		if (r->is_needed)
			continue;
		find_runtime(i, options, r);
		close_fd(&r->fd);
		close_fd(&r->root_fd);
	}
}

void inspection_run(struct inspection *i, const struct elf_options *options)
{
	i->started_ns = clock_ns(CLOCK_MONOTONIC);
	trouble_take();
	struct file_finder finder = file_finder_start(i->pid, i->tid, &i->ancestors);
	const struct file_place *own = &finder.places[FIND_IN_PROCESS];
	if (i->wants_maps)
		proc_read_maps(own->proc_fd, &i->maps);
	if (i->maps)
		moved_code_find(&finder, i->maps);
	/* If we ran out of descriptors, a live process looks like one that has exited, so open
	 * nothing. */
	if (!take_trouble(i))
		open_requests(i, options, &finder);
	code_pages_read(i->code_reading, i->pid, i->tid);
	struct inspected process = describe(i, &finder);
	for (unsigned n = 0; runtimes[n]; n++)
		if (i->runtime_jobs[n])
			runtimes[n]->inspector->run(i->runtime_jobs[n], &process);
	take_trouble(i);

	char byte;
	i->alive = readlinkat(own->proc_fd, "exe", &byte, 1) > 0;
	file_finder_end(&finder);
	i->finished_ns = clock_ns(CLOCK_MONOTONIC);

	/* This may start a helper, which is slow, so it comes after everything that needs the
	 * process alive. */
	for (guint n = 0; n < i->requests->len; n++)
		find_runtime(i, options, &g_array_index(i->requests, struct file_request, n));
	for (unsigned n = 0; runtimes[n]; n++)
		if (i->runtime_jobs[n] && runtimes[n]->inspector->digest)
			runtimes[n]->inspector->digest(i->runtime_jobs[n], options);
	take_trouble(i);
}

static void apply_runtime(struct object *o, struct file_request *r)
{
	if (!r->wants_runtime)
		return;
	if (!o->runtime)
		o->runtime = g_steal_pointer(&r->runtime);
	o->is_runtime_unknown = r->is_runtime_unknown && !o->runtime;
}

static void apply_reopening(struct inspection *i, struct file_request *r)
{
	struct object *o = r->file->object;
	/* Compare only the inode. The file's times change when it is deleted. */
	if (r->found != FILE_OBJECT || !foreign_inode_equal(r->info.inode, o->inode)) {
		r->file->missed_by = i->process->serial;
		return;
	}
	object_reopen(o, r->file->path, g_steal_fd(&r->fd), g_steal_fd(&r->root_fd));
	o->opening->process_serial = i->process->serial;
	apply_runtime(o, r);
}

static void apply_request(struct inspection *i, struct file_request *r, GHashTable *objects)
{
	struct mapped_file *file = r->file;
	if (r->found == FILE_UNOPENED)
		return;
	if (r->is_needed)
		apply_reopening(i, r);
	if (file->state != FILE_UNOPENED)
		return;
	/* The process has exited, so do not give up on the file. A parent or child that shares the
	 * mapping may still be able to open it. */
	if (r->found == FILE_GONE && !i->alive) {
		file->missed_by = i->process->serial;
		return;
	}
	/* Without its file, a supposed copy is like any other anonymous code. */
	file->state = r->found == FILE_GONE && file->is_copy ? FILE_DATA : r->found;
	if (r->found != FILE_OBJECT)
		return;
	int fd = r->fd;
	file->object = objects_add(objects, &r->id, file->path, g_steal_fd(&r->fd),
				   g_steal_fd(&r->root_fd));
	object_note_file(file->object, &r->info);
	if (file->object->opening && file->object->opening->source.fd == fd)
		file->object->opening->process_serial = i->process->serial;
	/* Reports recognise an interpreter by its file's name, so a symlink's name is not used for
	 * one. */
	object_note_link(file->object, r->runtime ? NULL : r->link);
	apply_runtime(file->object, r);
}

/* Logs at most one warning a minute. Stalls are left out, since foreign_helper.c logs them with the
 * file's name. */
static void log_trouble(const struct process *p)
{
	static uint64_t next_ns;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (!p->trouble || p->trouble == -ETIMEDOUT || p->trouble == -ECANCELED || now_ns < next_ns)
		return;
	next_ns = now_ns + LOG_GAP_NS;
	log_warning("Cannot read the files of process %d: %s.", p->pid, trouble_name(p->trouble));
}

void inspection_finish(struct inspection *i, struct processes *all, GHashTable *objects)
{
	struct process *p = i->process;
	p->inspecting = false;
	if (process_was_replaced(p, i->finished_ns))
		i->alive = false;
	if (i->wants_maps && (i->maps || !i->trouble))
		processes_take_maps(all, p, i->alive ? i->maps : NULL, i->started_ns);
	code_pages_finish_reading(i->code_pages, i->code_reading, i->alive, i->started_ns);
	bool must_return = false;
	for (guint n = 0; n < i->requests->len; n++) {
		struct file_request *r = &g_array_index(i->requests, struct file_request, n);
		apply_request(i, r, objects);
		must_return |= r->is_runtime_unknown;
	}
	bool lacks_descriptors = trouble_is_descriptors(i->trouble);
	bool has_made_room = (i->is_crowded || lacks_descriptors) && objects_shed(objects);
	p->trouble = lacks_descriptors && has_made_room && !must_return ? 0 : i->trouble;
	log_trouble(p);

	for (unsigned n = 0; runtimes[n]; n++)
		if (i->runtime_jobs[n])
			runtimes[n]->inspector->finish(i->runtime_jobs[n], p, i->started_ns,
						       i->trouble);

	process_unref(p);
	g_array_unref(i->requests);
	g_clear_pointer(&i->maps, g_array_unref);
	g_free(i);
}
