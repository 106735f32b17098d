#include "kernel/call_counter.h"

#include <malloc.h>

#include "kernel/iterator.h"
#include "kernel/skeleton.h"

#include <calls.skel.h>

struct call_counter {
	struct calls_bpf *bpf;
	unsigned n_probes;
	struct bpf_link *links[CALLS_MAX_PROBES];
};

/* The headers that the two programs share define maps of which this one needs only two. */
static int choose_maps(struct calls_bpf *to, const struct profd_bpf *from)
{
	for (struct bpf_map *map = NULL; (map = bpf_object__next_map(to->obj, map));)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map) || map == to->maps.members ||
						     map == to->maps.selectors ||
						     map == to->maps.python_calls);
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
	if (r < 0 || (r = calls_bpf__load(c->bpf)) < 0)
		return r;
	malloc_trim(0);
	*ret = g_steal_pointer(&c);
	return 0;
}

static struct bpf_link **busiest_link(struct call_counter *c)
{
	struct bpf_link **link = NULL;
	uint64_t most = 0;
	for (unsigned i = 0; i < c->n_probes; i++) {
		struct probe_hits hits = call_counter_hits(c, i);
		if (c->links[i] && hits.n_own + hits.n_others >= most) {
			most = hits.n_own + hits.n_others;
			link = &c->links[i];
		}
	}
	return link;
}

void call_counter_free(struct call_counter *c)
{
	if (!c)
		return;
	for (struct bpf_link **link; (link = busiest_link(c));)
		g_clear_pointer(link, bpf_link__destroy);
	calls_bpf__destroy(c->bpf);
	g_free(c);
}

int call_counter_list(struct call_counter *c, GArray *pids)
{
	g_autoptr(GByteArray) list = g_byte_array_new();
	int r = iterator_run(c->bpf->progs.list_processes, list);
	g_array_append_vals(pids, list->data, list->len / sizeof(uint32_t));
	return r;
}

int call_counter_attach(struct call_counter *c, const struct probe_place *place)
{
	if (c->n_probes == CALLS_MAX_PROBES)
		return -ENOSPC;
	c->bpf->bss->python_probes[c->n_probes] = place->python;
	struct bpf_uprobe_opts options = {
		.sz = sizeof(options),
		.ref_ctr_offset = place->semaphore,
		.bpf_cookie = c->n_probes,
	};
	/* The file may have been deleted, or lie in another mount namespace. */
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place->fd);
	c->links[c->n_probes] = bpf_program__attach_uprobe_opts(
		place->semaphore ? c->bpf->progs.on_python_call : c->bpf->progs.on_call, -1, path,
		place->offset, &options);
	if (!c->links[c->n_probes])
		return -errno;
	c->n_probes++;
	return 0;
}

struct probe_hits call_counter_hits(const struct call_counter *c, unsigned probe)
{
	const struct probe_hits *hits = &c->bpf->bss->hits[probe];
	return (struct probe_hits){__atomic_load_n(&hits->n_own, __ATOMIC_RELAXED),
				   __atomic_load_n(&hits->n_others, __ATOMIC_RELAXED)};
}

void call_counter_each_python(const struct call_counter *c,
			      void (*take)(void *context, const struct python_callee *callee,
					   uint64_t n_calls),
			      void *context)
{
	int fd = bpf_map__fd(c->bpf->maps.python_calls);
	struct python_callee key;
	uint64_t n_calls;
	for (void *last = NULL; bpf_map_get_next_key(fd, last, &key) == 0; last = &key)
		if (bpf_map_lookup_elem(fd, &key, &n_calls) == 0)
			take(context, &key, n_calls);
}

uint64_t call_counter_n_missed(const struct call_counter *c)
{
	return __atomic_load_n(&c->bpf->bss->n_python_missed, __ATOMIC_RELAXED);
}
