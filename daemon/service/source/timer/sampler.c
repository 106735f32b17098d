#include "service/source/timer/sampler.h"

#include "base/clock.h"
#include "base/log.h"
#include "kernel/cpu/hotplug.h"
#include "kernel/host/host_check.h"
#include "kernel/timer/beat.h"
#include "kernel/timer/isolation.h"
#include "kernel/timer/timers.h"
#include "service/loop/alarm.h"

/* perf allows one sample for each scheduler tick, however low its rate limit is. */
#define NEVER_THROTTLED_HZ 100
#define ISOLATION_SCAN_NS (5 * NSEC_PER_SEC)

struct sampler {
	sd_event *event;
	struct program *program;
	struct reader *reader;
	sampler_cpus_fn *on_cpus;
	void *context;
	struct cpus cpus;
	struct timers *timers;
	struct alarm next_beat;
	struct isolation *isolation; /* NULL unless a target is being sampled. */
	sd_event_source *arrivals;
	/* Defers the scan of isolated CPUs for a new target, which gets its processes only after it
	 * has set its sampling needs. */
	struct alarm first_scan;
	uint64_t scanned_ns;
	/* In this slot, a target's thread was found on an isolated CPU whose timer was off. */
	bool was_late;
	sd_event_source *hotplug;
	uint64_t suspended_ns;
	unsigned frequency_hz;
	bool is_throttled;
	bool failed; /* The timers could not be reopened after a change of CPUs. */
};

static void on_beat_end(void *sampler);
static void on_new_target(void *sampler);

struct sampler *sampler_new(sd_event *event, struct program *program, struct reader *reader,
			    sampler_cpus_fn *on_cpus, void *context)
{
	struct sampler *s = g_new0(struct sampler, 1);
	s->event = event;
	s->program = program;
	s->reader = reader;
	s->on_cpus = on_cpus;
	s->context = context;
	s->cpus = CPUS_INIT;
	s->next_beat = (struct alarm){event, on_beat_end, s};
	s->first_scan = (struct alarm){event, on_new_target, s};
	return s;
}

static void unwatch_isolation(struct sampler *s)
{
	alarm_clear(&s->first_scan);
	s->arrivals = sd_event_source_disable_unref(s->arrivals);
	g_clear_pointer(&s->isolation, isolation_free);
	s->was_late = false;
}

void sampler_free(struct sampler *s)
{
	if (!s)
		return;
	sd_event_source_disable_unref(s->hotplug);
	alarm_clear(&s->next_beat);
	timers_free(s->timers);
	unwatch_isolation(s);
	cpus_clear(&s->cpus);
	g_free(s);
}

static void restart(struct sampler *s);

static int on_device(sd_event_source *source, int fd, uint32_t events, void *sampler)
{
	if (hotplug_read(fd))
		restart(sampler);
	return 0;
}

/* Listens for CPU hotplug events. A container may receive no device events, but sampler_tick()
 * still notices a changed list of CPUs at the next slot. */
static void watch_hotplug(struct sampler *s)
{
	hotplug_was_suspended(&s->suspended_ns);
	int fd = s->hotplug ? -1 : hotplug_open();
	if (fd >= 0 && sd_event_add_io(s->event, &s->hotplug, fd, EPOLLIN, on_device, s) >= 0)
		sd_event_source_set_io_fd_own(s->hotplug, true);
	else
		close_fd(&fd);
}

static void run_timers(struct sampler *s)
{
	if (s->timers && timers_run(s->timers, s->isolation) < 0)
		restart(s);
}

static int on_arrival(sd_event_source *source, int fd, uint32_t events, void *sampler)
{
	struct sampler *s = sampler;
	isolation_take_arrivals(s->isolation);
	run_timers(s);
	return 0;
}

static int scan_isolation(struct sampler *s)
{
	s->scanned_ns = clock_ns(CLOCK_MONOTONIC);
	return isolation_scan(s->isolation);
}

static void on_new_target(void *sampler)
{
	scan_isolation(sampler);
	run_timers(sampler);
}

static int watch_isolation(struct sampler *s)
{
	int r = isolation_open(s->program, &s->isolation);
	if (r < 0 || (r = scan_isolation(s)) < 0 ||
	    (r = sd_event_add_io(s->event, &s->arrivals, isolation_fd(s->isolation), EPOLLIN,
				 on_arrival, s)) < 0)
		unwatch_isolation(s);
	return MIN(r, 0);
}

/* Draws new random timer periods (kernel/timer/beat.h), and schedules the next draw. The caller
 * must give the result to the timers. */
static struct beat begin_beat(struct sampler *s)
{
	struct beat beat = beat_draw(s->frequency_hz, s->cpus.online->len);
	s->program->control->beat = beat.rates;
	alarm_set_in(&s->next_beat, beat.length_ns);
	return beat;
}

static void on_beat_end(void *sampler)
{
	struct sampler *s = sampler;
	if (timers_set_beat(s->timers, begin_beat(s)) < 0)
		restart(s);
}

static void stop_timers(struct sampler *s)
{
	alarm_clear(&s->next_beat);
	s->hotplug = sd_event_source_disable_unref(s->hotplug);
	g_clear_pointer(&s->timers, timers_free);
	reader_follow(s->reader, NULL);
}

/* The side band is opened before the timers, so that no sample is older than it. */
static int start_timers(struct sampler *s)
{
	g_clear_pointer(&s->timers, timers_free);
	watch_hotplug(s);
	int r = s->isolation ? 0 : watch_isolation(s);
	if (r < 0 || (r = cpus_refresh(&s->cpus)) < 0 ||
	    (r = reader_follow(s->reader, &s->cpus)) < 0 ||
	    (r = timers_open(s->program, &s->cpus, begin_beat(s), &s->timers)) < 0 ||
	    (r = timers_run(s->timers, s->isolation)) < 0) {
		stop_timers(s);
		return r;
	}
	return 0;
}

/* The kernel lowers kernel.perf_event_max_sample_rate by itself when any program's sampling takes
 * too long, so this is checked in every slot. */
static void check_throttling(struct sampler *s)
{
	s->is_throttled = s->frequency_hz > NEVER_THROTTLED_HZ &&
			  beat_max_hz(s->frequency_hz) > host_check_max_sample_rate();
}

static int set_frequency(struct sampler *s, unsigned frequency_hz)
{
	bool changed = frequency_hz != s->frequency_hz;
	s->frequency_hz = frequency_hz;
	check_throttling(s);
	if (!frequency_hz) {
		if (s->timers)
			stop_timers(s);
		unwatch_isolation(s);
		return 0;
	}
	s->program->control->fastest_hz = frequency_hz;
	if (!s->timers)
		return start_timers(s);
	return changed ? timers_set_beat(s->timers, begin_beat(s)) : 0;
}

int sampler_apply(struct sampler *s, const struct sampling_needs needs[static MAX_TARGETS])
{
	unsigned frequency_hz = 0, hooks = 0;
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		const struct sampling_needs *d = &needs[id];
		frequency_hz = MAX(frequency_hz, d->frequency_hz);
		hooks |= d->hooks | (d->frequency_hz ? HOOKS_MAPPINGS | HOOKS_DEATHS : 0);
	}
	struct control *control = s->program->control;
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		const struct sampling_needs *d = &needs[id];
		if (d->frequency_hz) {
			control->frequency_hz[id] = d->frequency_hz;
			target_set_put(&control->frame_pointers, id, d->unwind == UNWIND_MODE_FP);
			target_set_put(&control->slower, id, d->frequency_hz < frequency_hz);
		}
		target_set_put(&control->recording, id, d->frequency_hz);
	}
	return program_set_hooks(s->program, hooks) ?: set_frequency(s, frequency_hz);
}

const struct cpus *sampler_cpus(const struct sampler *s)
{
	return &s->cpus;
}

bool sampler_has_isolated_cpus(const struct sampler *s)
{
	return s->isolation && isolation_has_cpus(s->isolation);
}

void sampler_expect_target(struct sampler *s)
{
	if (sampler_has_isolated_cpus(s))
		alarm_set(&s->first_scan, 0);
}

static void restart(struct sampler *s)
{
	int r = start_timers(s);
	if (r == 0)
		r = s->on_cpus(s->context);
	if (r < 0 && !s->failed)
		log_error("Cannot sample the CPUs that are online now: %s", g_strerror(-r));
	s->failed = r < 0;
}

void sampler_tick(struct sampler *s)
{
	bool is_due =
		s->isolation && clock_ns(CLOCK_MONOTONIC) >= s->scanned_ns + ISOLATION_SCAN_NS;
	s->was_late = is_due && scan_isolation(s) > 0;
	if (s->frequency_hz &&
	    (!s->timers || hotplug_was_suspended(&s->suspended_ns) || cpus_refresh(&s->cpus) > 0))
		restart(s);
	run_timers(s);
	check_throttling(s);
}

const char *sampler_note(const struct sampler *s)
{
	if (s->is_throttled)
		return "The kernel drops samples, which cannot be counted as lost: a target's "
		       "frequency is too high for kernel.perf_event_max_sample_rate. Lower the "
		       "one, or raise the other with sysctl.";
	if (s->was_late)
		return "A process joined a target while it ran on an isolated CPU. "
		       "Its first seconds there have no samples.";
	return NULL;
}
