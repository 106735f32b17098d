/* Starts, changes and stops a recording as its configuration says. */
#include "base/log.h"
#include "service/target/recording_state.h"

/* A stack that was copied counts only if BPF could have told of the thread's waking meanwhile. */
static bool awaits_stacks(const struct recording *r)
{
	for (const GList *link = r->series.drafts.head; link; link = link->next)
		if (link->data != r->series.open && ((struct draft *)link->data)->waits_from_ns)
			return true;
	return false;
}

int recording_set_sampling(struct recording *r, bool sampling)
{
	r->sampling = sampling && !r->config.paused;
	bool wall = (r->sampling && r->config.wall) || awaits_stacks(r);
	struct sampling_needs needs = {
		r->sampling || wall ? r->config.frequency_hz : 0, r->config.unwind,
		r->series.open ? selection_hooks(r->config.selector.kind) : 0, wall};
	return sampler_set(r->engine->sampler, r->id, needs);
}

/* Gives up what only slots that are out by now have needed. */
static void tidy(void *recording)
{
	struct recording *r = recording;
	if (r->id < 0)
		return;
	recording_set_sampling(r, r->sampling);
	if (g_queue_is_empty(&r->series.drafts)) {
		engine_remove(r->engine, r->id);
		r->id = -1;
	}
}

void recording_set_problem(struct recording *r, char *problem)
{
	if (problem && g_strcmp0(problem, r->problem) != 0)
		log_warning("%s: %s", r->series.target, problem);
	g_free(r->problem);
	r->problem = problem;
}

static int start(struct recording *r)
{
	if (r->id < 0 && (r->id = engine_add(r->engine, r)) < 0) {
		recording_set_problem(
			r, g_strdup_printf("No more than %d targets can be enabled at once.",
					   MAX_TARGETS));
		return -ENOSPC;
	}
	const struct control *control = r->engine->program->control;
	r->n_lost = control->n_lost[r->id];
	r->totals = engine_totals(r->engine);
	if (g_queue_is_empty(&r->series.drafts))
		incidents_clear(&r->incidents);
	uint64_t now_ns = engine_now(r->engine);
	series_set_activity(&r->series, ACTIVITY_WAITING, now_ns);
	series_add_cpu(&r->series, 0, now_ns);
	recording_open_draft(r, now_ns);
	return 0;
}

/* A recording that never got going leaves no slot. */
static void stop(struct recording *r, bool has_begun)
{
	g_clear_pointer(&r->selection, selection_free);
	/* What it has sent last would make its processes members of the next selection. */
	engine_drain(r->engine);
	if (has_begun || r->series.open->n_holds > 1) {
		recording_end_slot(r, NULL);
	} else {
		series_abandon(&r->series);
		alarm_set(&r->tidy, 0);
	}
	recording_set_sampling(r, false);
}

int recording_target_id(const struct recording *r)
{
	return r->selection && !recording_is_paused(r) ? r->id : -1;
}

static bool same_threads(char *const *a, char *const *b)
{
	return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

/* A slot has one period and one choice of threads, and has waits throughout or not at all. */
static bool needs_new_slot(const struct target_config *a, const struct target_config *b)
{
	return a->frequency_hz != b->frequency_hz || !same_threads(a->threads, b->threads) ||
	       !g_str_equal(a->launcher, b->launcher) || a->wall != b->wall ||
	       (a->wall && a->paused != b->paused);
}

int recording_set(struct recording *r, const struct target_config *config,
		  const struct found *found)
{
	if (!config->enabled || config->paused || !target_config_selects_same(config, &r->config))
		recording_break_tap(r);
	bool renews = r->series.open && needs_new_slot(config, &r->config);
	if (r->series.open) {
		recording_catch_up(r);
		if (!config->enabled || !target_config_selects_same(config, &r->config))
			stop(r, true);
		else if (renews)
			recording_end_slot(r, config);
	}
	target_config_copy(&r->config, config);
	bool starts = config->enabled && !r->series.open;
	if (starts || !config->enabled)
		recording_set_problem(r, NULL);
	if (!config->enabled)
		return 0;
	if (starts && start(r) < 0)
		return -ENOSPC;

	int result = found ? recording_bind_selection(r, found) : 0;
	if (starts && !found)
		recording_look_up(r);
	if (result == 0 && r->selection &&
	    (result = recording_set_sampling(r, recording_may_match(r))) < 0)
		recording_set_problem(r,
				      g_strdup_printf("Cannot sample: %s.", g_strerror(-result)));
	if (result == 0 && renews && config->wall)
		engine_scan(r->engine, true);
	recording_note_activity(r, clock_ns(CLOCK_MONOTONIC));
	if (result < 0) {
		recording_break_tap(r);
		stop(r, !starts);
	}
	return result;
}

struct recording *recording_new(struct engine *engine, const char *target)
{
	struct recording *r = g_new(struct recording, 1);
	*r = (struct recording){
		.engine = engine,
		.id = -1,
		.tidy = {engine->event, tidy, r},
		.series = {target, &engine->budget, recording_on_slot, r,
			   writer_ledger(engine->writer, target).extent.next_slot},
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	open_waits_init(&r->waits);
	return r;
}

void recording_free(struct recording *r)
{
	if (!r)
		return;
	alarm_clear(&r->tidy);
	open_waits_clear(&r->waits);
	series_clear(&r->series);
	incidents_clear(&r->incidents);
	target_config_clear(&r->config);
	g_ptr_array_unref(r->notes);
	g_free(r->problem);
	g_free(r);
}

enum recording_state recording_state(const struct recording *r)
{
	if (!r->series.open)
		return STATE_DISABLED;
	if (r->config.paused)
		return STATE_PAUSED;
	return recording_is_present(r) ? STATE_RECORDING : STATE_WAITING;
}

unsigned recording_n_members(const struct recording *r)
{
	return r->selection ? selection_n_members(r->selection) : 0;
}

const char *recording_problem(const struct recording *r)
{
	return r->problem;
}

const GPtrArray *recording_notes(const struct recording *r)
{
	return r->notes;
}
