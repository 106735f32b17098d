#include "service/engine/engine.h"

#include <fcntl.h>

#include "base/clock.h"
#include "service/disk/writer.h"
#include "service/loop/budget.h"
#include "service/source/sources.h"

struct engine {
	const struct daemon_parts *parts;
	struct sources *sources; /* NULL until enable_profiler is first switched on. */
	int statm_fd;

	struct slot_clock clock;
	struct alarm tick;
	uint64_t tick_ns; /* The time at which `tick` is due. */

	struct draft_budget budget;
	struct intake *intakes[MAX_TARGETS]; /* Indexed by target number. */
	unsigned last_id;
};

/* Returns the monotonic time, and synchronizes e->clock with the wall clock. */
static uint64_t read_clocks(struct engine *e)
{
	/* Being preempted between the readings would look like a step of the wall clock, so retry
	 * until they are close together. */
	uint64_t before_ns, wall_ns, now_ns;
	do {
		before_ns = clock_ns(CLOCK_MONOTONIC);
		wall_ns = clock_ns(CLOCK_REALTIME);
		now_ns = clock_ns(CLOCK_MONOTONIC);
	} while (now_ns - before_ns > NSEC_PER_MSEC);
	slot_clock_sync(&e->clock, now_ns, (int64_t)wall_ns);
	return now_ns;
}

struct engine_totals engine_totals(const struct engine *e)
{
	return (struct engine_totals){
		usage_read(e->statm_fd),
		e->sources ? resolver_totals(sources_resolver(e->sources))
			   : (struct resolver_totals){0},
	};
}

static struct intake_figures figures_for(const struct engine *e, const struct intake *in,
					 const struct engine_totals *totals)
{
	return (struct intake_figures){
		.n_lost = sources_count_lost(e->sources, in->id),
		.n_tables_evicted = totals->resolver.n_tables_evicted,
		.n_side_band_lost = totals->resolver.n_side_band_lost,
		.self_cpu_ns = totals->usage.cpu_ns,
		.self_rss_bytes = totals->usage.rss_bytes,
	};
}

/* Like figures_for(), but for a slot that is ending, which also gets the sources' notes. */
static struct intake_figures final_figures(struct engine *e, const struct intake *in,
					   const struct engine_totals *totals)
{
	struct intake_figures figures = figures_for(e, in, totals);
	sources_take_notes(e->sources, in->id, figures.notes);
	return figures;
}

/* Sets the alarm for the next slot boundary. With no target it stays off, so an idle daemon is not
 * woken for boundaries. */
static void set_tick(struct engine *e, uint64_t now_ns)
{
	alarm_clear(&e->tick);
	e->tick_ns = slot_clock_next(&e->clock, now_ns);
	for (unsigned id = 0; id < MAX_TARGETS && !e->tick.source; id++)
		if (e->intakes[id])
			alarm_set(&e->tick, e->tick_ns);
}

/* Ends the slots of all targets at a boundary.
 *
 * When the alarm rings, the ring still holds samples from before the boundary, and may hold some
 * from after it. So each intake is first cut at the boundary, which opens its next slot. Then the
 * ring is drained, and each sample goes to the slot that covers its time. Only then are the old
 * slots sealed. The owners are called last, outside the drain, so they may call the engine.
 *
 * A daemon that was held up for several boundaries writes one long slot, because it cannot know how
 * the CPU time was spread over them. That slot ends now and not at the last boundary, since it may
 * already have been given the samples up to now. */
static void on_tick(void *engine)
{
	struct engine *e = engine;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool was_held_up = now_ns >= e->tick_ns + e->clock.duration_ns;
	uint64_t boundary_ns = was_held_up ? now_ns : slot_clock_previous(&e->clock, now_ns);
	read_clocks(e);

	struct target_set cut = {0};
	for (unsigned id = 0; id < MAX_TARGETS; id++)
		target_set_put(&cut, id, e->intakes[id] && intake_cut(e->intakes[id], boundary_ns));
	sources_scan(e->sources, false);
	struct engine_totals totals = engine_totals(e);
	target_set_foreach(id, &cut) {
		struct intake_figures figures = final_figures(e, e->intakes[id], &totals);
		struct draft *d = e->intakes[id]->closed;
		draft_hold(d);
		intake_seal(e->intakes[id], &figures);
		sources_end_slot(e->sources, e->intakes[id], d);
		draft_release(d);
	}
	target_set_foreach(id, &cut)
		e->intakes[id]->on_boundary(e->intakes[id]->owner);

	writer_tidy(e->parts->writer);
	sources_tick(e->sources);
	set_tick(e, now_ns);
}

void engine_init_intake(struct engine *e, struct intake *in, const char *target)
{
	intake_init(in, e->parts, target, &e->clock, &e->budget);
}

/* Numbers are given out round-robin, so that a late sample of a removed target is not attributed to
 * a new target with the same number. */
static int give_number(struct engine *e, struct intake *in)
{
	for (unsigned n = 1; n <= MAX_TARGETS; n++) {
		unsigned id = (e->last_id + n) % MAX_TARGETS;
		if (e->intakes[id])
			continue;
		e->intakes[id] = in;
		e->last_id = id;
		in->id = (int)id;
		return 0;
	}
	return -ENOSPC;
}

int engine_start(struct engine *e, struct intake *in)
{
	if (in->id < 0 && give_number(e, in) < 0)
		return -ENOSPC;
	struct engine_totals totals = engine_totals(e);
	struct intake_figures figures = figures_for(e, in, &totals);
	uint64_t now_ns = read_clocks(e);
	in->directory = sources_directory(e->sources);
	intake_start(in, now_ns, &figures);
	if (!e->tick.source)
		set_tick(e, now_ns);
	return 0;
}

void engine_forget_symbols(struct engine *e, const struct intake *in)
{
	resolver_forget_symbols(sources_resolver(e->sources), in->id, NULL);
}

void engine_remove(struct engine *e, struct intake *in)
{
	engine_forget_symbols(e, in);
	sources_forget(e->sources, in->id);
	e->intakes[in->id] = NULL;
	in->id = -1;
}

int engine_set_needs(struct engine *e, const struct intake *in, struct sampling_needs needs)
{
	return sources_set_needs(e->sources, in->id, needs);
}

int engine_select(struct engine *e, const struct intake *in, const struct found *found,
		  done_fn *on_change, void *context, struct selection **ret)
{
	struct selection_parts parts = {e->parts->event,
					sources_program(e->sources),
					sources_directory(e->sources),
					in->id,
					on_change,
					context};
	int r = selection_open(&parts, found, ret);
	if (r == 0)
		sources_follow(e->sources, in);
	return r;
}

void engine_drain(struct engine *e)
{
	if (e->sources)
		sources_drain(e->sources);
}

void engine_rescan(struct engine *e)
{
	sources_scan(e->sources, true);
}

void engine_catch_up(struct engine *e, struct intake *in)
{
	if (intake_is_open(in) && in->series.open->waits_from_ns)
		sources_scan(e->sources, false);
	else
		engine_drain(e);
	intake_measure(in);
}

void engine_end_slot(struct engine *e, struct intake *in, bool goes_on)
{
	struct engine_totals totals = engine_totals(e);
	struct intake_figures figures = final_figures(e, in, &totals);
	struct draft *d = in->series.open;
	draft_hold(d);
	intake_end_slot(in, goes_on, &figures);
	sources_end_slot(e->sources, in, d);
	draft_release(d);
}

void engine_flush(struct engine *e)
{
	if (e->sources)
		resolver_flush(sources_resolver(e->sources));
}

struct directory *engine_directory(struct engine *e)
{
	return e->sources ? sources_directory(e->sources) : NULL;
}

struct program *engine_program(struct engine *e)
{
	return e->sources ? sources_program(e->sources) : NULL;
}

GHashTable *engine_objects(struct engine *e)
{
	return e->sources ? resolver_objects(sources_resolver(e->sources)) : NULL;
}

/* The writer calls this before it removes a symbol file that no stored slot refers to. Returns
 * false if the target still needs the file. */
static bool release_symbols(void *engine, const char *target, const struct object_id *object)
{
	struct engine *e = engine;
	for (unsigned id = 0; id < MAX_TARGETS; id++) {
		if (!e->intakes[id] || !g_str_equal(e->intakes[id]->series.target, target))
			continue;
		if (intake_needs_symbols(e->intakes[id], object))
			return false;
		resolver_forget_symbols(sources_resolver(e->sources), id, object);
	}
	return true;
}

int engine_configure(struct engine *e, char **ret_error)
{
	const struct settings *settings = e->parts->settings;
	if (settings->enabled && !e->sources) {
		int r = sources_open(e->parts, e->intakes, &e->sources, ret_error);
		if (r < 0)
			return r;
	}
	e->budget.max_bytes = BUDGET_DRAFTS(settings->memory_limit_bytes);
	if (e->clock.duration_ns != settings->slot_duration_ns) {
		e->clock.duration_ns = settings->slot_duration_ns;
		set_tick(e, read_clocks(e));
	}
	return 0;
}

struct engine *engine_new(const struct daemon_parts *parts)
{
	struct engine *e = g_new(struct engine, 1);
	*e = (struct engine){
		.parts = parts,
		.statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC),
		/* The tick must run before any drain, or samples from after a boundary would go
		 * into the slot before it. */
		.tick = {parts->event, on_tick, e, .goes_first = true},
		.last_id = MAX_TARGETS - 1,
	};
	writer_ask_before_removal(parts->writer, release_symbols, e);
	return e;
}

void engine_stop(struct engine *e)
{
	if (!e)
		return;
	alarm_clear(&e->tick);
	writer_ask_before_removal(e->parts->writer, NULL, NULL);
	if (e->sources)
		sources_stop(e->sources);
}

void engine_free(struct engine *e)
{
	if (!e)
		return;
	g_clear_pointer(&e->sources, sources_free);
	close_fd(&e->statm_fd);
	g_free(e);
}
