#include "service/engine/engine.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "kernel/real_inode.h"
#include "kernel/timer/isolation.h"
#include "service/loop/budget.h"
#include "service/target/recording.h"

uint64_t engine_now(struct engine *e)
{
	/* A reading that was interrupted would pass for a step of the wall clock. */
	uint64_t before_ns, wall_ns, now_ns;
	do {
		before_ns = clock_ns(CLOCK_MONOTONIC);
		wall_ns = clock_ns(CLOCK_REALTIME);
		now_ns = clock_ns(CLOCK_MONOTONIC);
	} while (now_ns - before_ns > NSEC_PER_MSEC);
	slot_clock_sync(&e->clock, now_ns, (int64_t)wall_ns);
	return now_ns;
}

void engine_drain(struct engine *e)
{
	if (e->resolver)
		resolver_drain(e->resolver);
}

static const struct waiting_thread *thread_at(const GByteArray *threads, size_t offset)
{
	return offset < threads->len ? (const struct waiting_thread *)(threads->data + offset)
				     : NULL;
}

static void capture(struct engine *e, const struct waiting_thread *thread)
{
	GPtrArray *drafts = g_ptr_array_new();
	target_set_foreach(id, &thread->targets)
		if (e->by_id[id] && recording_oldest_draft(e->by_id[id]))
			g_ptr_array_add(drafts, recording_oldest_draft(e->by_id[id]));
	captures_start(e->captures, thread, drafts);
}

/* A wait that the scan has not found had ended before it, and so is in the ring. */
void engine_scan(struct engine *e, bool afresh)
{
	g_autoptr(GByteArray) threads = g_byte_array_new();
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	int r = sampler_scan(e->sampler, afresh, threads);
	if (r < 0)
		log_warning("Cannot list the threads that are waiting: %s", g_strerror(-r));
	const struct waiting_thread *t;
	for (size_t at = 0; r == 0 && (t = thread_at(threads, at)); at += t->size)
		target_set_foreach(id, &t->targets)
			if (e->by_id[id])
				open_waits_see(recording_waits(e->by_id[id]), t, now_ns);
	resolver_drain(e->resolver);
	/* A disabled target has no threads left to find, but its last slots may not be out yet. */
	for (unsigned id = 0; r == 0 && id < MAX_TARGETS; id++)
		if (e->by_id[id] && recording_state(e->by_id[id]) != STATE_DISABLED)
			open_waits_sweep(recording_waits(e->by_id[id]), now_ns);
	for (size_t at = 0; r == 0 && (t = thread_at(threads, at)); at += t->size)
		if (t->size > sizeof(*t))
			capture(e, t);
}

struct engine_totals engine_totals(const struct engine *e)
{
	return (struct engine_totals){
		usage_read(e->statm_fd),
		e->resolver ? resolver_totals(e->resolver) : (struct resolver_totals){0},
	};
}

static void set_tick(struct engine *e, uint64_t now_ns)
{
	alarm_clear(&e->tick);
	e->tick_ns = slot_clock_next(&e->clock, now_ns);
	for (unsigned id = 0; id < MAX_TARGETS && !e->tick.source; id++)
		if (e->by_id[id])
			alarm_set(&e->tick, e->tick_ns);
}

/* A daemon that was held up for several boundaries writes one long slot: it cannot know how the CPU
 * time was spread. That slot ends now, since it may have been given the samples up to now. */
static void on_tick(void *engine)
{
	struct engine *e = engine;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool was_held_up = now_ns >= e->tick_ns + e->clock.duration_ns;
	uint64_t boundary_ns = was_held_up ? now_ns : slot_clock_previous(&e->clock, now_ns);
	engine_now(e);
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		if (e->by_id[id])
			recording_cut(e->by_id[id], boundary_ns);
	engine_scan(e, false);
	struct engine_totals totals = engine_totals(e);
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		if (e->by_id[id])
			recording_seal(e->by_id[id], &totals);
	writer_tidy(e->writer);
	sampler_tick(e->sampler, e->settings->max_wakeups);
	set_tick(e, now_ns);
}

int engine_add(struct engine *e, struct recording *recording)
{
	/* In turn, so that a sample that is still on its way does not meet a new owner. */
	for (unsigned n = 1; n <= MAX_TARGETS; n++) {
		unsigned id = (e->last_id + n) % MAX_TARGETS;
		if (e->by_id[id])
			continue;
		e->by_id[id] = recording;
		e->last_id = id;
		if (!e->tick.source)
			set_tick(e, engine_now(e));
		return (int)id;
	}
	return -ENOSPC;
}

void engine_remove(struct engine *e, unsigned target_id)
{
	e->by_id[target_id] = NULL;
	resolver_forget_target(e->resolver, target_id);
}

static void add_portions(void *engine, unsigned id, const struct sample_record *record,
			 GArray *portions)
{
	struct engine *e = engine;
	if (e->by_id[id])
		recording_add_portions(e->by_id[id], record, portions);
}

static void on_member(void *engine, const struct member_record *record)
{
	struct engine *e = engine;
	target_set_foreach(id, &record->targets) {
		if (e->by_id[id])
			recording_apply(e->by_id[id], record);
	}
}

static void on_unit_news(void *engine, const struct unit_news *news)
{
	struct engine *e = engine;
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		if (e->by_id[id])
			recording_hear(e->by_id[id], news);
}

static bool release_symbols(void *engine, const char *target, const struct object_id *object)
{
	struct engine *e = engine;
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		if (e->by_id[id] && !recording_release_symbols(e->by_id[id], target, object))
			return false;
	return true;
}

static int load(struct engine *e, uint64_t limit_bytes, char **ret_error)
{
	auto_free(program) program = NULL;
	g_autofree char *cause = NULL;
	int r = program_load(limit_bytes, &program, &cause);
	if (r == 0)
		r = resolver_open(&(struct resolver_parts){e->event, program, e->helpers,
							   e->symbol_saver, limit_bytes,
							   add_portions, on_member, e},
				  &e->resolver);
	if (r < 0) {
		*ret_error = g_strdup_printf("Cannot profile this host: %s",
					     cause ? cause : g_strerror(-r));
		return r;
	}
	e->program = g_steal_pointer(&program);
	foreign_use_inode_program(real_inode_program_fd(e->program));
	e->sampler = sampler_new(e->event, e->program, e->resolver);
	e->captures = captures_new(e->event, e->program, e->resolver);
	return 0;
}

int engine_configure(struct engine *e, const struct settings *settings, char **ret_error)
{
	if (settings->enabled && !e->program) {
		int r = load(e, settings->memory_limit_bytes, ret_error);
		if (r < 0)
			return r;
	}
	e->settings = settings;
	e->budget.max_bytes = BUDGET_DRAFTS(settings->memory_limit_bytes);
	if (e->clock.duration_ns != settings->slot_duration_ns) {
		e->clock.duration_ns = settings->slot_duration_ns;
		set_tick(e, engine_now(e));
	}
	return 0;
}

struct engine *engine_new(sd_event *event, struct helpers *helpers, struct writer *writer)
{
	isolation_move_self();
	struct engine *e = g_new(struct engine, 1);
	*e = (struct engine){
		.event = event,
		.helpers = helpers,
		.writer = writer,
		.symbol_saver = symbol_saver_new(event, helpers, writer),
		.lookups = lookups_new(event),
		.unit_watch = {event, on_unit_news, e},
		.statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC),
		/* Or the samples from after a boundary would go into the slot before it. */
		.tick = {event, on_tick, e, .goes_first = true},
		.last_id = MAX_TARGETS - 1,
	};
	writer_ask_before_removal(writer, release_symbols, e);
	return e;
}

void engine_free(struct engine *e)
{
	if (!e)
		return;
	alarm_clear(&e->tick);
	writer_ask_before_removal(e->writer, NULL, NULL);
	unit_watch_clear(&e->unit_watch);
	lookups_free(e->lookups);
	captures_free(e->captures);
	sampler_free(e->sampler);
	symbol_saver_free(e->symbol_saver);
	resolver_free(e->resolver);
	program_free(e->program);
	close_fd(&e->statm_fd);
	g_free(e);
}
