#include "kernel/waits.h"

#include <malloc.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "kernel/iterator.h"
#include "kernel/skeleton.h"

#define N_SLOTS_DETACHED 9
/* A rate is not computed over less time than this, such as from an `enable` to the end of its
 * slot. */
#define MIN_COUNT_NS (50 * NSEC_PER_MSEC)

/* A perf event that BPF writes to in order to interrupt its own CPU (bpf/wait/wait_hooks.h). */
struct interrupter {
	int fd;
	void *pages;
};

struct waits {
	struct program *program;
	/* A second instance of the object; it shares the first one's maps. */
	struct profd_bpf *bpf;
	GArray *interrupters;
	unsigned n_scans;
	uint64_t counted_from_ns;  /* When the count of wake-ups was last cleared. */
	unsigned n_slots_detached; /* The number of slots since on_waking() was detached. */
};

static size_t interrupter_size(void)
{
	return 2 * (size_t)getpagesize();
}

static void clear_interrupter(gpointer data)
{
	struct interrupter *interrupter = data;
	munmap(interrupter->pages, interrupter_size());
	close(interrupter->fd);
}

static int share_maps(struct profd_bpf *to, const struct profd_bpf *from)
{
	*to->rodata = *from->rodata;
	int r = 0;
	struct bpf_map *own = NULL, *shared = NULL;
	while (r == 0 && (own = bpf_object__next_map(to->obj, own))) {
		shared = bpf_object__next_map(from->obj, shared);
		if (own != to->maps.scan_scratch && !strstr(bpf_map__name(own), ".rodata"))
			r = bpf_map__reuse_fd(own, bpf_map__fd(shared));
	}
	return r;
}

int waits_load(struct program *program, struct waits **ret)
{
	auto_free(waits) w = g_new(struct waits, 1);
	*w = (struct waits){program, profd_bpf__open(),
			    g_array_new(FALSE, FALSE, sizeof(struct interrupter))};
	if (!w->bpf)
		return -errno;
	g_array_set_clear_func(w->interrupters, clear_interrupter);
	/* Load exactly the programs that the first instance did not: those with "?" in SEC(). */
	for (struct bpf_program *p = NULL; (p = bpf_object__next_program(w->bpf->obj, p));)
		bpf_program__set_autoload(p, !bpf_program__autoload(p));
	int r = share_maps(w->bpf, program->bpf);
	if (r < 0 || (r = profd_bpf__load(w->bpf)) < 0)
		return r;
	malloc_trim(0);
	*ret = g_steal_pointer(&w);
	return 0;
}

void waits_free(struct waits *w)
{
	if (!w)
		return;
	profd_bpf__destroy(w->bpf);
	g_array_unref(w->interrupters);
	g_free(w);
}

static int add_interrupter(struct waits *w, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW,
		.sample_period = 1,
		.wakeup_events = 1,
	};
	auto_close int fd = cpus_open_event(&attr, cpu);
	if (fd < 0)
		return fd == -ENODEV ? 0 : fd;
	/* perf overwrites a buffer that is mapped read-only, so it never fills up. */
	void *pages = mmap(NULL, interrupter_size(), PROT_READ, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED)
		return -errno;
	struct interrupter d = {g_steal_fd(&fd), pages};
	g_array_append_val(w->interrupters, d);
	return bpf_map_update_elem(bpf_map__fd(w->bpf->maps.interrupters), &cpu, &d.fd, BPF_ANY);
}

/* Clears the per-CPU counts of wake-ups, and returns the largest of them. */
static uint64_t restart_count(struct waits *w)
{
	size_t n_cpus = (size_t)libbpf_num_possible_cpus();
	g_autofree uint64_t *counts = g_new0(uint64_t, n_cpus);
	int fd = bpf_map__fd(w->bpf->maps.other_wakeups), zero = 0;
	uint64_t most = 0;
	bpf_map_lookup_elem(fd, &zero, counts);
	for (size_t i = 0; i < n_cpus; i++) {
		most = MAX(most, counts[i]);
		counts[i] = 0;
	}
	bpf_map_update_elem(fd, &zero, counts, BPF_ANY);
	w->counted_from_ns = clock_ns(CLOCK_MONOTONIC);
	return most;
}

static int follow_wakers(struct waits *w)
{
	w->n_slots_detached = 0;
	restart_count(w);
	w->bpf->links.on_waking = bpf_program__attach(w->bpf->progs.on_waking);
	if (!w->bpf->links.on_waking)
		return -errno;
	w->program->control->wakers_from_ns = clock_ns(CLOCK_MONOTONIC);
	return 0;
}

static void detach_if_busy(struct waits *w, uint64_t max_wakeups)
{
	uint64_t counted_ns = clock_ns(CLOCK_MONOTONIC) - w->counted_from_ns;
	if (counted_ns < MIN_COUNT_NS)
		return;
	double rate = (double)restart_count(w) * 1e9 / (double)counted_ns;
	if (!max_wakeups || rate <= (double)max_wakeups)
		return;
	w->program->control->wakers_from_ns = UINT64_MAX;
	g_clear_pointer(&w->bpf->links.on_waking, bpf_link__destroy);
	w->n_slots_detached = 0;
}

int waits_pace(struct waits *w, uint64_t max_wakeups)
{
	if (w->bpf->links.on_waking) {
		detach_if_busy(w, max_wakeups);
		return 0;
	}
	return max_wakeups && ++w->n_slots_detached < N_SLOTS_DETACHED ? 0 : follow_wakers(w);
}

int waits_follow(struct waits *w, const struct cpus *cpus)
{
	profd_bpf__detach(w->bpf);
	g_array_set_size(w->interrupters, 0);
	if (!cpus)
		return 0;
	struct control *control = w->program->control;
	control->wait_epoch++;
	control->wait_round++;
	control->wakers_from_ns = 0;
	restart_count(w);
	int r = 0;
	for (guint i = 0; i < cpus->online->len && r == 0; i++)
		r = add_interrupter(w, g_array_index(cpus->online, int, i));
	if (r < 0 || (r = profd_bpf__attach(w->bpf)) < 0)
		waits_follow(w, NULL);
	return r;
}

void waits_allow_stacks(struct program *program, size_t n_stacks)
{
	program->bpf->data->scan_n_free = (int32_t)MIN(n_stacks, INT32_MAX / 8);
}

int waits_scan(struct waits *w, GByteArray *threads)
{
	memset(w->program->bpf->data->scan_n_sent, 0, sizeof(w->program->bpf->data->scan_n_sent));
	if (!w->bpf->links.scan_waiters)
		return 0;
	unsigned half = w->n_scans++ % 2;
	for (size_t i = 0; i < N_WAITER_MARKS; i++)
		w->program->control->waiter_marks[i].one[half] = 0;
	return iterator_read(w->bpf->links.scan_waiters, threads);
}
