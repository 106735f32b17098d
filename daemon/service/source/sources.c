#include "service/source/sources.h"

#include "base/clock.h"
#include "kernel/host/host_check.h"
#include "kernel/real_inode.h"
#include "kernel/selectors.h"
#include "service/loop/budget.h"
#include "service/source/events/event_source.h"
#include "service/source/timer/sampler.h"
#include "service/source/vitals/vitals_source.h"
#include "service/source/wait/wait_source.h"
#include "track/files/foreign.h"

struct sources {
	const struct daemon_parts *parts;
	struct program *program;
	struct reader *reader;
	struct sampler *sampler;
	struct wait_source *waits;
	struct vitals_source *vitals;
	struct event_source *events;
	struct sampling_needs needs[MAX_TARGETS];
};

static int on_cpus(void *sources)
{
	return wait_source_renew(((struct sources *)sources)->waits);
}

int sources_open(const struct daemon_parts *parts, struct intake *const *intakes,
		 struct sources **ret, char **ret_error)
{
	auto_free(program) program = NULL;
	g_autoptr(GArray) checks = host_check_all();
	g_autofree char *cause = host_check_first_failure(checks);
	struct reader *reader = NULL;
	budget_check(parts->settings->memory_limit_bytes);
	int r = cause ? -ENOTSUP
		      : program_load(parts->settings->memory_limit_bytes, &program, &cause);
	if (r < 0 || (r = reader_open(parts, program, intakes, &reader)) < 0) {
		*ret_error =
			g_strdup_printf("Cannot profile this host: %s", cause ?: g_strerror(-r));
		return r;
	}

	struct sources *s = *ret = g_new(struct sources, 1);
	*s = (struct sources){parts, g_steal_pointer(&program), reader};
	foreign_use_inode_program(real_inode_program_fd(s->program));
	s->sampler = sampler_new(parts->event, s->program, reader, on_cpus, s);
	s->waits = wait_source_new(parts, s->program, reader, intakes, sampler_cpus(s->sampler));
	s->vitals = vitals_source_new(parts, sources_directory(s));
	s->events = event_source_new(parts, s->program, reader, intakes);
	return 0;
}

void sources_stop(struct sources *s)
{
	g_clear_pointer(&s->events, event_source_free);
	g_clear_pointer(&s->waits, wait_source_free);
	g_clear_pointer(&s->sampler, sampler_free);
}

void sources_free(struct sources *s)
{
	vitals_source_free(s->vitals);
	reader_free(s->reader);
	program_free(s->program);
	g_free(s);
}

static int apply(struct sources *s)
{
	event_source_apply(s->events, s->needs);
	return sampler_apply(s->sampler, s->needs) ?: wait_source_apply(s->waits, s->needs);
}

int sources_set_needs(struct sources *s, unsigned target_id, struct sampling_needs needs)
{
	bool is_new = needs.frequency_hz && !s->needs[target_id].frequency_hz;
	s->needs[target_id] = needs;
	int r = apply(s);
	if (r < 0) {
		s->needs[target_id] = (struct sampling_needs){0};
		apply(s);
	} else if (is_new) {
		sampler_expect_target(s->sampler);
	}
	return r;
}

void sources_follow(struct sources *s, const struct intake *in)
{
	vitals_source_follow(s->vitals, in);
}

void sources_end_slot(struct sources *s, const struct intake *in, struct draft *d)
{
	vitals_source_end_slot(s->vitals, in, d);
}

void sources_forget(struct sources *s, unsigned target_id)
{
	vitals_source_forget(s->vitals, target_id);
}

void sources_drain(struct sources *s)
{
	reader_drain(s->reader);
	event_source_catch_up(s->events);
}

void sources_scan(struct sources *s, bool recapture)
{
	wait_source_scan(s->waits, recapture);
	event_source_catch_up(s->events);
}

void sources_tick(struct sources *s)
{
	sampler_tick(s->sampler);
	vitals_source_tick(s->vitals);
	event_source_tick(s->events);
	directory_tidy(sources_directory(s), clock_ns(CLOCK_MONOTONIC));
	/* Attaching or detaching a hook patches the kernel's code, which interrupts every CPU. So
	 * on a host with isolated CPUs, the wake-up hook is never switched off to save overhead. */
	wait_source_tick(s->waits, sampler_has_isolated_cpus(s->sampler)
					   ? 0
					   : s->parts->settings->max_wakeups);
}

uint64_t sources_count_lost(const struct sources *s, unsigned target_id)
{
	return __atomic_load_n(&s->program->control->n_lost[target_id], __ATOMIC_RELAXED);
}

void sources_take_notes(struct sources *s, unsigned target_id, const char *ret[static 2])
{
	if (selectors_take_refusal(s->program, target_id))
		ret[0] = "Some processes could not be followed, and are missing: select so many by "
			 "unit or cgroup.";
	ret[1] = sampler_note(s->sampler);
}

struct program *sources_program(struct sources *s)
{
	return s->program;
}

struct directory *sources_directory(struct sources *s)
{
	return reader_directory(s->reader);
}

struct resolver *sources_resolver(struct sources *s)
{
	return reader_resolver(s->reader);
}
