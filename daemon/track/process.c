#include "track/process.h"

#include "base/clock.h"
#include "track/runtime_file.h"

/* How long a process is kept after its exit, since samples still come while it is torn down. */
#define LINGER_NS (200 * NSEC_PER_MSEC)
#define FULL_SWEEP_NS (60 * NSEC_PER_SEC)

struct process *process_ref(struct process *p)
{
	p->n_refs++;
	return p;
}

struct runtime_process *process_find_runtime(const struct process *p, const struct runtime *runtime)
{
	struct runtime_process *found = p->runtimes;
	while (found && found->runtime != runtime)
		found = found->next;
	return found;
}

struct runtime_process *process_add_runtime(struct process *p, const struct runtime *runtime)
{
	struct runtime_process *found = process_find_runtime(p, runtime);
	if (found)
		return found;
	struct runtime_process added = {.next = p->runtimes, .runtime = runtime};
	return p->runtimes = g_memdup2(&added, sizeof(added));
}

struct runtime_process *process_find_walker(const struct process *p, enum walker_style style)
{
	struct runtime_process *found = p->runtimes;
	while (found && !(found->file && found->runtime->style == style))
		found = found->next;
	return found;
}

/* Frees the first entry of the list, and returns the rest. */
static struct runtime_process *free_first_runtime(struct runtime_process *list)
{
	g_autofree struct runtime_process *first = list;
	if (first->own)
		first->runtime->free_process(first->own);
	runtime_file_unref(first->file);
	return first->next;
}

void process_unref(struct process *p)
{
	if (!p || --p->n_refs > 0)
		return;
	space_unref(p->space);
	space_unref(p->former);
	space_unref(p->published);
	process_unref(p->origin);
	while (p->runtimes)
		p->runtimes = free_first_runtime(p->runtimes);
	g_free(p);
}

void processes_init(struct processes *all, struct object *vdso,
		    void (*on_removal)(void *context, struct process *p), void *context)
{
	*all = (struct processes){
		.by_pid = g_hash_table_new(NULL, NULL),
		.vdso = vdso,
		.max_bytes = SIZE_MAX,
		.on_removal = on_removal,
		.context = context,
	};
}

void processes_release(struct processes *all, struct process *p, uint64_t time_ns)
{
	p->replaced_ns = time_ns;
	all->on_removal(all->context, p);
	process_unref(p);
}

void processes_forget(struct processes *all, uint64_t time_ns)
{
	GHashTableIter i;
	g_hash_table_iter_init(&i, all->by_pid);
	for (gpointer p; g_hash_table_iter_next(&i, NULL, &p); g_hash_table_iter_remove(&i))
		processes_release(all, p, time_ns);
}

void processes_clear(struct processes *all)
{
	if (all->by_pid)
		processes_forget(all, 1);
	g_clear_pointer(&all->by_pid, g_hash_table_unref);
}

/* Adds a new process under the pid, in place of any old one. Takes over the reference to
 * `space`. */
static struct process *replace(struct processes *all, pid_t pid, struct space *space,
			       uint64_t time_ns)
{
	struct process *old = g_hash_table_lookup(all->by_pid, GINT_TO_POINTER(pid));
	if (old)
		processes_release(all, old, time_ns);
	struct process *p = g_new(struct process, 1);
	*p = (struct process){.n_refs = 1,
			      .serial = ++all->n_serials,
			      .pid = pid,
			      .space = space,
			      .active_ns = time_ns};
	all->bytes += PROCESS_BYTES + (space->n_refs == 1 ? space_bytes(space) : 0);
	g_hash_table_insert(all->by_pid, GINT_TO_POINTER(pid), p);
	return p;
}

struct process *processes_get(struct processes *all, pid_t pid)
{
	struct process *p = g_hash_table_lookup(all->by_pid, GINT_TO_POINTER(pid));
	return p ? p : replace(all, pid, space_new(false), 0);
}

struct process *processes_sampled(struct processes *all, pid_t pid, uint64_t exec_id,
				  uint64_t time_ns)
{
	struct process *p = processes_get(all, pid);
	if (p->exec_id && p->exec_id != exec_id)
		p = replace(all, pid, space_new(false), time_ns);
	p->exec_id = exec_id;
	p->active_ns = time_ns;
	return p;
}

void processes_fork(struct processes *all, pid_t parent_pid, pid_t child_pid, uint64_t time_ns)
{
	struct process *parent = process_ref(processes_get(all, parent_pid));
	struct process *child = replace(all, child_pid, space_ref(parent->space), time_ns);
	child->ancestors.pids[0] = parent_pid;
	for (size_t i = 1; i < G_N_ELEMENTS(child->ancestors.pids); i++)
		child->ancestors.pids[i] = parent->ancestors.pids[i - 1];
	child->births = (struct births){MIN(parent->births.n_forks + 1, MAX_ANCESTORS),
					{time_ns, parent->births.times_ns[0] ?: parent->start_ns}};
	for (size_t i = 2; i < G_N_ELEMENTS(child->births.times_ns); i++)
		child->births.times_ns[i] = parent->births.times_ns[i - 1];
	if (!parent->space->complete)
		child->origin = process_ref(parent->origin ? parent->origin : parent);
	process_unref(parent);
}

void processes_exec(struct processes *all, pid_t pid, uint64_t time_ns)
{
	struct ancestors ancestors = processes_get(all, pid)->ancestors;
	/* If records were lost around this exec, its first mappings may be among them. */
	struct process *p = replace(all, pid, space_new(time_ns > all->lost_until_ns), time_ns);
	p->ancestors = ancestors;
	p->births.times_ns[0] = time_ns;
}

void processes_exit(struct processes *all, pid_t pid, uint64_t time_ns)
{
	processes_get(all, pid)->exited_ns = time_ns;
}

struct mapped_file *processes_map(const struct processes *all, struct space **space,
				  struct mapping range, const char *path, uint64_t inode)
{
	if (range.start >= range.end)
		return NULL;
	range.file = mapped_file_new(path, inode);
	if (range.file && !inode) {
		bool ours = all->vdso && range.start > UINT32_MAX;
		range.file->object = ours ? object_ref(all->vdso) : NULL;
		range.file->state = ours ? FILE_OBJECT : FILE_GONE;
		range.offset = 0;
	}
	space_map(space, &range);
	mapped_file_unref(range.file);
	return range.file;
}

void processes_sweep(struct processes *all, uint64_t now_ns, bool (*exists)(pid_t pid))
{
	/* If a process's main thread exited before we began to follow it, no record tells of its
	 * end. So every process is checked now and then. */
	bool full = now_ns - all->swept_ns >= FULL_SWEEP_NS;
	if (full)
		all->swept_ns = now_ns;

	GHashTableIter i;
	g_hash_table_iter_init(&i, all->by_pid);
	for (gpointer value; g_hash_table_iter_next(&i, NULL, &value);) {
		struct process *p = value;
		if (!(p->exited_ns ? p->exited_ns + LINGER_NS < now_ns : full) || exists(p->pid))
			continue;
		if (p->exited_ns) {
			processes_release(all, p, now_ns);
			g_hash_table_iter_remove(&i);
		} else {
			p->exited_ns = now_ns;
		}
	}
}
