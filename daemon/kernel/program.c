#include "kernel/program.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <malloc.h>
#include <sys/stat.h>

#include "base/os/file.h"
#include "base/os/own_container.h"
#include "kernel/skeleton.h"

/* The ring has room for several of the largest stack copies, and grows with the number of CPUs that
 * write to it. */
static uint32_t ring_size(uint64_t memory_limit_bytes)
{
	uint64_t wanted = (uint64_t)libbpf_num_possible_cpus() * (128 << 10);
	uint32_t size = 2 << 20;
	while (size < wanted && size <= memory_limit_bytes / 16)
		size *= 2;
	return size;
}

uint64_t program_map_bytes(const struct bpf_map *map)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fdinfo/%d", bpf_map__fd(map));
	g_autofree char *info = NULL;
	const char *field =
		file_read(AT_FDCWD, path, 4096, &info, NULL) == 0 ? strstr(info, "memlock:") : NULL;
	uint64_t bytes = field ? strtoull(field + strlen("memlock:"), NULL, 10) : 0;
	/* Linux 6.1 does not count a ring's pages in this figure. */
	return bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF ? MAX(bytes, bpf_map__max_entries(map))
							  : bytes;
}

static int load(struct program *p, uint64_t memory_limit_bytes)
{
	p->bpf = profd_bpf__open();
	if (!p->bpf)
		return -errno;

	struct stat ns;
	if (stat("/proc/self/ns/pid", &ns) < 0)
		return -errno;
	p->bpf->rodata->pid_namespace = own_container_has_pid_namespace() ? ns.st_ino : 0;
	uint32_t size = ring_size(memory_limit_bytes);
	bpf_map__set_max_entries(p->bpf->maps.ring, size);
	p->bpf->bss->control.ring_wake_bytes = size / 4;
	bpf_map__set_autocreate(p->bpf->maps.scan_scratch, false);

	int r = profd_bpf__load(p->bpf);
	struct bpf_test_run_opts run = {.sz = sizeof(run)};
	if (r == 0)
		r = bpf_prog_test_run_opts(bpf_program__fd(p->bpf->progs.note_own_root), &run);
	if (r < 0)
		return r;
	p->control = &p->bpf->bss->control;
	for (struct bpf_map *map = NULL; (map = bpf_object__next_map(p->bpf->obj, map));)
		p->map_bytes += program_map_bytes(map);
	/* libbpf has just freed its copy of the kernel's BTF, some megabytes. */
	malloc_trim(0);
	return 0;
}

int program_load(uint64_t memory_limit_bytes, struct program **ret, char **ret_error)
{
	auto_free(program) p = g_new0(struct program, 1);
	int r = load(p, memory_limit_bytes);
	if (r < 0) {
		*ret_error = g_strdup_printf("the kernel refused the BPF program: %s. It needs "
					     "CONFIG_BPF_EVENTS=y and no "
					     "lockdown=confidentiality; `PROFD_DEBUG=1 profd "
					     "--probe` shows its reasons.",
					     g_strerror(-r));
		return r;
	}
	*ret = g_steal_pointer(&p);
	return 0;
}

void program_free(struct program *p)
{
	if (p)
		profd_bpf__destroy(p->bpf);
	g_free(p);
}

int program_set_hooks(struct program *p, unsigned hooks)
{
#define HOOK(name) p->bpf->progs.name, &p->bpf->links.name
	const struct {
		unsigned group;
		struct bpf_program *program;
		struct bpf_link **link;
	} table[] = {
		{HOOKS_MAPPINGS, HOOK(on_unmapped_area)},
		{HOOKS_MEMBERS, HOOK(on_free)},
		{HOOKS_MEMBERS, HOOK(on_exit)},
		{HOOKS_MEMBERS, HOOK(on_fork)},
		{HOOKS_MEMBERS, HOOK(on_exec)},
		{HOOKS_MEMBERS, HOOK(on_rename)},
		{HOOKS_CGROUPS, HOOK(on_cgroup_mkdir)},
		{HOOKS_DEATHS, HOOK(on_death)},
		{HOOKS_DEATHS, HOOK(on_program)},
		{HOOKS_CGROUPS, HOOK(on_cgroup_populated)},
		{HOOKS_DEATHS | HOOKS_CGROUPS, HOOK(on_cgroup_rmdir)},
	};
#undef HOOK
	for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
		struct bpf_link **link = table[i].link;
		if (!(hooks & table[i].group))
			g_clear_pointer(link, bpf_link__destroy);
		else if (!*link && !(*link = bpf_program__attach(table[i].program)))
			return -errno;
	}
	return 0;
}

const char *program_kernel_name(struct program *p, uint64_t address)
{
	struct kernel_name_request request = {.address = address};
	struct bpf_test_run_opts run = {
		.sz = sizeof(run),
		.ctx_in = &request,
		.ctx_size_in = sizeof(request),
	};
	if (bpf_prog_test_run_opts(bpf_program__fd(p->bpf->progs.name_kernel_address), &run) < 0)
		return NULL;
	const char *name = p->bpf->data->kernel_name;
	return g_str_has_prefix(name, "0x") ? NULL : name;
}
