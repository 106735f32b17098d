#include "kernel/timer/timers.h"

#include <sys/ioctl.h>

#include "kernel/skeleton.h"

struct timer {
	int cpu, fd;
	bool is_running;
};

struct timers {
	GArray *all; /* struct timer */
	struct beat beat;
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

int timers_open(struct program *program, const struct cpus *cpus, struct beat beat,
		struct timers **ret)
{
	auto_free(timers) t = g_new(struct timers, 1);
	*t = (struct timers){g_array_new(FALSE, FALSE, sizeof(struct timer)), beat};
	for (guint i = 0; i < cpus->online->len; i++) {
		int cpu = g_array_index(cpus->online, int, i);
		int fd = timers_open_one(cpu, beat_period_ns(&beat, cpu));
		if (fd == -ENODEV)
			continue; /* It has just gone offline. */
		if (fd < 0)
			return fd;
		g_array_append_vals(t->all, &(struct timer){cpu, fd}, 1);
		if (ioctl(fd, PERF_EVENT_IOC_SET_BPF,
			  bpf_program__fd(program->bpf->progs.on_sample)) < 0)
			return -errno;
	}
	*ret = g_steal_pointer(&t);
	return 0;
}

static struct timer *timer_at(const struct timers *t, guint index)
{
	return &g_array_index(t->all, struct timer, index);
}

void timers_free(struct timers *t)
{
	if (!t)
		return;
	for (guint i = 0; i < t->all->len; i++)
		close(timer_at(t, i)->fd);
	g_array_unref(t->all);
	g_free(t);
}

static int set_period(const struct timers *t, const struct timer *timer)
{
	uint64_t period_ns = beat_period_ns(&t->beat, timer->cpu);
	return ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

int timers_run(struct timers *t, const struct isolation *isolation)
{
	for (guint i = 0; i < t->all->len; i++) {
		struct timer *timer = timer_at(t, i);
		bool is_wanted = !isolation_leaves_alone(isolation, timer->cpu);
		if (is_wanted == timer->is_running)
			continue;
		if (is_wanted && set_period(t, timer) < 0)
			return -errno;
		if (ioctl(timer->fd, is_wanted ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			  0) < 0)
			return -errno;
		timer->is_running = is_wanted;
	}
	return 0;
}

int timers_set_beat(struct timers *t, struct beat beat)
{
	t->beat = beat;
	for (guint i = 0; i < t->all->len; i++)
		if (timer_at(t, i)->is_running && set_period(t, timer_at(t, i)) < 0)
			return -errno;
	return 0;
}
