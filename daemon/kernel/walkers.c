#include "kernel/walkers.h"

#include <bpf/bpf.h>
#include <malloc.h>

#include "kernel/skeleton.h"

/* Returns the sampling program's map that a walker must use in place of `map`, or NULL if the map
 * is the walker's own. The two share their .bss and all maps of the same name. */
static const struct bpf_map *find_shared(const struct profd_bpf *in, const struct bpf_map *map)
{
	if (!bpf_map__is_internal(map))
		return bpf_object__find_map_by_name(in->obj, bpf_map__name(map));
	return g_str_has_suffix(bpf_map__name(map), ".bss") ? in->maps.bss : NULL;
}

static int share_maps(struct bpf_object *walker, const struct profd_bpf *from)
{
	int r = 0;
	for (struct bpf_map *map = NULL; r == 0 && (map = bpf_object__next_map(walker, map));) {
		const struct bpf_map *shared = find_shared(from, map);
		if (shared && bpf_map__value_size(map) != bpf_map__value_size(shared))
			return -EINVAL; /* A global of the walker's lacks PRIVATE. */
		if (shared)
			r = bpf_map__reuse_fd(map, bpf_map__fd(shared));
	}
	return r;
}

static int install(const struct bpf_object *walker, const char *name, const struct bpf_map *walkers,
		   unsigned runtime)
{
	int fd = bpf_program__fd(bpf_object__find_program_by_name(walker, name));
	return bpf_map_update_elem(bpf_map__fd(walkers), &runtime, &fd, BPF_ANY);
}

static int load(struct program *p, unsigned runtime, struct bpf_object *walker)
{
	int r = share_maps(walker, p->bpf);
	if (r < 0 || (r = bpf_object__load(walker)) < 0 ||
	    (r = install(walker, "walk_on_tick", p->bpf->maps.tick_walkers, runtime)) < 0 ||
	    (r = install(walker, "walk_on_wait", p->bpf->maps.wait_walkers, runtime)) < 0)
		return r;
	for (struct bpf_map *map = NULL; (map = bpf_object__next_map(walker, map));)
		if (!find_shared(p->bpf, map))
			p->map_bytes += program_map_bytes(map);
	return 0;
}

int walkers_load(struct program *p, unsigned runtime, const void *object, size_t size)
{
	if (p->has_walker[runtime])
		return 0;
	struct bpf_object *walker = bpf_object__open_mem(object, size, NULL);
	if (!walker)
		return -errno;
	int r = load(p, runtime, walker);
	p->has_walker[runtime] = r == 0;
	/* The two program arrays keep the programs alive, and the programs keep their maps
	 * alive. */
	bpf_object__close(walker);
	/* libbpf has just freed its copy of the kernel's BTF, some megabytes. */
	malloc_trim(0);
	return r;
}

int walkers_describe(struct program *p, struct runtime_key key, const struct runtime_entry *entry)
{
	int fd = bpf_map__fd(p->bpf->maps.described);
	int r = bpf_map_update_elem(fd, &key, entry, BPF_NOEXIST);
	p->control->n_described[key.style] += r == 0;
	return r == -EEXIST ? bpf_map_update_elem(fd, &key, entry, BPF_EXIST) : r;
}

void walkers_withdraw(struct program *p, struct runtime_key key)
{
	p->control->n_described[key.style] -=
		bpf_map_delete_elem(bpf_map__fd(p->bpf->maps.described), &key) == 0;
}
