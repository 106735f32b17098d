#include "kernel/timer/isolation.h"

#include <fcntl.h>
#include <sched.h>

#include "base/os/file.h"
#include "base/os/own_container.h"
#include "kernel/cpu/cpus.h"
#include "kernel/iterator.h"
#include "kernel/skeleton.h"

#define MAX_LIST_BYTES (64 << 10)

struct isolation {
	struct program *program;
	struct ring_buffer *arrivals;
	bool has_cpus;
};

/* Marks the isolated CPUs. Returns 1 if there are any, 0 if not, or a negative errno. A missing
 * file is no error, since a kernel has each file only if it has the feature. */
static int read_set_aside(bool is_set_aside[MAX_CPUS])
{
	g_autofree char *partitions = g_strconcat(own_container_cgroup_mount() ?: "/sys/fs/cgroup",
						  "/cpuset.cpus.isolated", NULL);
	const char *const paths[] = {"/sys/devices/system/cpu/isolated",
				     "/sys/devices/system/cpu/nohz_full", partitions};
	bool has_any = false;
	for (size_t p = 0; p < G_N_ELEMENTS(paths); p++) {
		g_autofree char *list = NULL;
		int r = file_read(AT_FDCWD, paths[p], MAX_LIST_BYTES, &list, NULL);
		if (r == -EMFILE || r == -ENFILE || r == -ENOMEM)
			return r;
		if (r < 0)
			continue;
		g_autoptr(GArray) cpus = cpus_parse(list);
		for (guint n = 0; n < cpus->len; n++)
			has_any = is_set_aside[g_array_index(cpus, int, n) % MAX_CPUS] = true;
	}
	return has_any;
}

void isolation_move_self(void)
{
	bool is_set_aside[MAX_CPUS] = {0};
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
	if (read_set_aside(is_set_aside) <= 0 || sched_getaffinity(0, sizeof(allowed), allowed) < 0)
		return;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (is_set_aside[cpu])
			CPU_CLR_S(cpu, sizeof(allowed), allowed);
	/* If no CPU is left, the kernel refuses the empty set and the affinity stays as it is. */
	g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
	for (const char *name; threads && (name = g_dir_read_name(threads));)
		sched_setaffinity((pid_t)strtol(name, NULL, 10), sizeof(allowed), allowed);
}

static int ignore_record(void *context, void *record, size_t size)
{
	return 0;
}

int isolation_open(struct program *program, struct isolation **ret)
{
	auto_free(isolation) i = g_new0(struct isolation, 1);
	i->program = program;
	i->arrivals = ring_buffer__new(bpf_map__fd(program->bpf->maps.arrivals), ignore_record,
				       NULL, NULL);
	if (!i->arrivals)
		return -errno;
	*ret = g_steal_pointer(&i);
	return 0;
}

static int set_hooks(struct profd_bpf *bpf, bool wanted)
{
	struct bpf_program *programs[] = {bpf->progs.on_migration, bpf->progs.on_first_wakeup,
					  bpf->progs.on_isolated_exec, bpf->progs.scan_cpus};
	struct bpf_link **links[] = {&bpf->links.on_migration, &bpf->links.on_first_wakeup,
				     &bpf->links.on_isolated_exec, &bpf->links.scan_cpus};
	for (size_t n = 0; n < G_N_ELEMENTS(links); n++) {
		if (!wanted)
			g_clear_pointer(links[n], bpf_link__destroy);
		else if (!*links[n] && !(*links[n] = bpf_program__attach(programs[n])))
			return -errno;
	}
	return 0;
}

void isolation_free(struct isolation *i)
{
	if (!i)
		return;
	set_hooks(i->program->bpf, false);
	memset(i->program->bpf->data->cpu_marks, CPU_ORDINARY, MAX_CPUS);
	ring_buffer__free(i->arrivals);
	g_free(i);
}

int isolation_fd(const struct isolation *i)
{
	return ring_buffer__epoll_fd(i->arrivals);
}

void isolation_take_arrivals(struct isolation *i)
{
	ring_buffer__consume(i->arrivals);
}

/* Moves a mark one step towards CPU_LEFT_ALONE. This uses compare-and-swap because BPF may set
 * CPU_VISITED at any moment, and that must not be lost. */
static void age_mark(uint8_t *mark)
{
	uint8_t before = *mark;
	if (before == CPU_VISITED || before == CPU_SAMPLED)
		__atomic_compare_exchange_n(mark, &before,
					    before == CPU_VISITED ? CPU_SAMPLED : CPU_LEFT_ALONE,
					    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

int isolation_scan(struct isolation *i)
{
	struct profd_bpf *bpf = i->program->bpf;
	uint8_t *marks = bpf->data->cpu_marks;
	bool is_set_aside[MAX_CPUS] = {0}, had_cpus = i->has_cpus;
	int r = read_set_aside(is_set_aside);
	if (r < 0)
		return r;
	i->has_cpus = r;
	if (!i->has_cpus && !had_cpus)
		return 0;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		if (!is_set_aside[cpu])
			marks[cpu] = CPU_ORDINARY;
		else if (marks[cpu] == CPU_ORDINARY)
			marks[cpu] = CPU_SAMPLED;
	bpf->data->n_cpus_found_late = 0;
	g_autoptr(GByteArray) nothing = g_byte_array_new();
	r = set_hooks(bpf, i->has_cpus);
	if (r < 0 || !i->has_cpus || (r = iterator_read(bpf->links.scan_cpus, nothing)) < 0)
		return r;
	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		age_mark(&marks[cpu]);
	return (int)bpf->data->n_cpus_found_late;
}

bool isolation_has_cpus(const struct isolation *i)
{
	return i->has_cpus;
}

bool isolation_leaves_alone(const struct isolation *i, int cpu)
{
	return i->program->bpf->data->cpu_marks[cpu % MAX_CPUS] == CPU_LEFT_ALONE;
}
