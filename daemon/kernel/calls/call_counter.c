#include "kernel/calls/call_counter.h"

#include <malloc.h>

#include "kernel/iterator.h"
#include "kernel/skeleton.h"

#include <calls.skel.h>

struct call_counter {
	struct calls_bpf *bpf;
};

/* The headers that this program shares with the sampling program define many maps. Of those it
 * needs only `members` and `selectors`, which it reuses, so the others are not created. */
static int choose_maps(struct calls_bpf *to, const struct profd_bpf *from)
{
	for (struct bpf_map *map = NULL; (map = bpf_object__next_map(to->obj, map));)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map) || map == to->maps.members ||
						     map == to->maps.selectors ||
						     map == to->maps.interpreted_calls);
	return bpf_map__reuse_fd(to->maps.members, bpf_map__fd(from->maps.members))
		       ?: bpf_map__reuse_fd(to->maps.selectors, bpf_map__fd(from->maps.selectors));
}

int call_counter_load(const struct program *program, unsigned target_id, struct call_counter **ret)
{
	auto_free(call_counter) c = g_new0(struct call_counter, 1);
	c->bpf = calls_bpf__open();
	if (!c->bpf)
		return -errno;
	c->bpf->rodata->pid_namespace = program->bpf->rodata->pid_namespace;
	c->bpf->rodata->target_id = target_id;
	c->bpf->rodata->selects_everything =
		target_set_has(&program->control->everything, target_id);
	c->bpf->rodata->selects_cgroup = target_set_has(&program->control->by_cgroup, target_id);
	int r = choose_maps(c->bpf, program->bpf);
	if (r < 0 || (r = calls_bpf__load(c->bpf)) < 0 || (r = calls_bpf__attach(c->bpf)) < 0)
		return r;
	malloc_trim(0);
	*ret = g_steal_pointer(&c);
	return 0;
}

void call_counter_free(struct call_counter *c)
{
	if (c)
		calls_bpf__destroy(c->bpf);
	g_free(c);
}

static void add_thread(struct call_task *process, const struct call_task *thread)
{
	struct call_task other = *thread;
	if (thread->tid == thread->pid) {
		other = *process;
		*process = *thread;
	}
	process->cpu_ns += other.cpu_ns;
	process->is_wanted |= other.is_wanted;
	process->is_traced |= other.is_traced;
	if (other.is_traced)
		memcpy(process->tracer_name, other.tracer_name, sizeof(other.tracer_name));
}

int call_counter_list(struct call_counter *c, GArray **ret)
{
	g_autoptr(GByteArray) list = g_byte_array_new();
	int r = iterator_read(c->bpf->links.list_tasks, list);
	if (r < 0)
		return r;
	GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct call_task));
	/* Maps a pid to its index in `processes`, plus 1. */
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < list->len / sizeof(struct call_task); i++) {
		const struct call_task *thread = (const struct call_task *)list->data + i;
		gpointer pid = GUINT_TO_POINTER(thread->pid);
		guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, pid));
		if (number)
			add_thread(&g_array_index(processes, struct call_task, number - 1), thread);
		else
			g_hash_table_insert(
				numbers, pid,
				GUINT_TO_POINTER(g_array_append_vals(processes, thread, 1)->len));
	}
	*ret = processes;
	return 0;
}

int call_counter_link(struct call_counter *c, int event_fd, uint32_t pid, unsigned probe,
		      const struct entry_probe *entry)
{
	if (entry)
		c->bpf->bss->entry_probes[probe] = *entry;
	struct bpf_link_create_opts options;
	/* libbpf refuses options whose padding is not zero. */
	memset(&options, 0, sizeof(options));
	options.sz = sizeof(options);
	options.perf_event.bpf_cookie = (uint64_t)pid << CALLS_COOKIE_PID_SHIFT | probe;
	return bpf_link_create(
		bpf_program__fd(entry ? c->bpf->progs.on_interpreted_call : c->bpf->progs.on_call),
		event_fd, BPF_PERF_EVENT, &options);
}

uint64_t call_counter_hits(const struct call_counter *c, unsigned probe)
{
	return __atomic_load_n(&c->bpf->bss->hits[probe].n, __ATOMIC_RELAXED);
}

uint64_t call_counter_n_starts(const struct call_counter *c)
{
	return __atomic_load_n(&c->bpf->bss->n_starts, __ATOMIC_RELAXED);
}

void call_counter_each_interpreted(const struct call_counter *c,
				   void (*take)(void *context,
						const struct interpreted_callee *callee,
						uint64_t n_calls),
				   void *context)
{
	int fd = bpf_map__fd(c->bpf->maps.interpreted_calls);
	struct interpreted_callee key;
	uint64_t n_calls;
	for (void *last = NULL; bpf_map_get_next_key(fd, last, &key) == 0; last = &key)
		if (bpf_map_lookup_elem(fd, &key, &n_calls) == 0)
			take(context, &key, n_calls);
}

uint64_t call_counter_n_missed(const struct call_counter *c)
{
	return __atomic_load_n(&c->bpf->bss->n_interpreted_missed, __ATOMIC_RELAXED);
}
