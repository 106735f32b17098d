#include "kernel/timers.h"

#include <sys/ioctl.h>

#include "kernel/skeleton.h"

struct timers {
	GArray *fds;
};

int timers_open_one(int cpu, uint64_t period_ns)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.exclude_idle = 1,
		.disabled = 1,
	};
	return cpus_open_event(&attr, cpu);
}

int timers_open(struct program *program, const struct cpus *cpus, uint64_t period_ns,
		struct timers **ret)
{
	auto_free(timers) t = g_new0(struct timers, 1);
	t->fds = g_array_new(FALSE, FALSE, sizeof(int));
	for (guint i = 0; i < cpus->online->len; i++) {
		int fd = timers_open_one(g_array_index(cpus->online, int, i), period_ns);
		if (fd == -ENODEV)
			continue; /* It has just gone offline. */
		if (fd < 0)
			return fd;
		g_array_append_val(t->fds, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF,
			  bpf_program__fd(program->bpf->progs.on_sample)) < 0 ||
		    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return -errno;
	}
	*ret = g_steal_pointer(&t);
	return 0;
}

void timers_free(struct timers *t)
{
	if (!t)
		return;
	for (guint i = 0; i < t->fds->len; i++)
		close(g_array_index(t->fds, int, i));
	g_array_unref(t->fds);
	g_free(t);
}

int timers_set_period(struct timers *t, uint64_t period_ns)
{
	for (guint i = 0; i < t->fds->len; i++)
		if (ioctl(g_array_index(t->fds, int, i), PERF_EVENT_IOC_PERIOD, &period_ns) < 0)
			return -errno;
	return 0;
}
