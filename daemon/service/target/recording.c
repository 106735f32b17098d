/* Starts, changes and stops a recording as its configuration says. */
#include "base/clock.h"
#include "base/log.h"
#include "service/target/recording_state.h"

int recording_set_sampling(struct recording *r, bool sampling)
{
	r->sampling = sampling && !r->config.paused;
	/* The scheduler hooks stay on while a slot awaits the stacks of waiting threads. A copied
	 * stack can be trusted only if BPF would have reported the thread waking up during the
	 * copy. */
	bool wall = (r->sampling && r->config.wall) || intake_awaits_stacks(&r->intake);
	struct sampling_needs needs = {
		r->sampling || wall ? r->config.frequency_hz : 0, r->config.unwind,
		intake_is_open(&r->intake) ? selection_hooks(r->config.selector.kind) : 0, wall};
	return engine_set_needs(r->engine, &r->intake, needs);
}

/* Switches off what was needed only by slots that have gone to the writer. After the last slot, it
 * also gives back the target's number. */
static void on_lightened(void *recording)
{
	struct recording *r = recording;
	if (r->intake.id < 0)
		return;
	recording_set_sampling(r, r->sampling);
	if (g_queue_is_empty(&r->intake.series.drafts))
		engine_remove(r->engine, &r->intake);
}

void recording_set_problem(struct recording *r, char *problem)
{
	if (problem && g_strcmp0(problem, r->problem) != 0)
		log_warning("%s: %s", r->intake.series.target, problem);
	g_free(r->problem);
	r->problem = problem;
}

/* To be called when the configuration changes, and when a reset begins or ends. */
static void update_intake(struct recording *r)
{
	const struct target_config *c = &r->config;
	r->intake.options =
		(struct intake_options){c->frequency_hz, c->wall, c->threads, c->launcher};
	r->intake.is_paused = c->paused || r->reset_done;
}

static int start(struct recording *r)
{
	int result = engine_start(r->engine, &r->intake);
	if (result < 0)
		recording_set_problem(
			r, g_strdup_printf("No more than %d targets can be enabled at once.",
					   MAX_TARGETS));
	return result;
}

/* Brings the open slot up to the present, so that no CPU time from before a change is counted after
 * it. */
static void catch_up(struct recording *r)
{
	if (intake_set(&r->intake)) {
		engine_drain(r->engine);
		cgroup_set_read_all(intake_set(&r->intake));
	}
	engine_catch_up(r->engine, &r->intake);
}

static void break_tap(struct recording *r)
{
	if (r->intake.tap)
		r->intake.tap->on_break(r->intake.tap->context);
}

/* Stops the recording. Unless it `has_begun`, its open slot is discarded, so that a failed start
 * leaves no slot. */
static void stop(struct recording *r, bool has_begun)
{
	if (has_begun && intake_is_open(&r->intake))
		intake_note_selection(&r->intake, r->intake.series.open);
	g_clear_pointer(&r->intake.selection, selection_free);
	/* Drain now, or the last records that BPF sent for this selection would make its processes
	 * members of the next one. */
	engine_drain(r->engine);
	if (has_begun || !intake_abandon(&r->intake))
		engine_end_slot(r->engine, &r->intake, false);
	recording_set_sampling(r, false);
}

int recording_target_id(const struct recording *r)
{
	return r->intake.selection && !r->intake.is_paused ? r->intake.id : -1;
}

static bool same_threads(char *const *a, char *const *b)
{
	return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

/* Returns whether changing the configuration from `a` to `b` must end the open slot. A slot has one
 * sampling period and one thread filter, and records waits either throughout or not at all. */
static bool needs_new_slot(const struct target_config *a, const struct target_config *b)
{
	return a->frequency_hz != b->frequency_hz || !same_threads(a->threads, b->threads) ||
	       !g_str_equal(a->launcher, b->launcher) || a->wall != b->wall ||
	       (a->wall && a->paused != b->paused);
}

int recording_set(struct recording *r, const struct target_config *config,
		  const struct found *found)
{
	if (!config->enabled || config->paused ||
	    !selector_equal(&config->selector, &r->config.selector))
		break_tap(r);
	bool renews = intake_is_open(&r->intake) && needs_new_slot(config, &r->config);
	if (intake_is_open(&r->intake)) {
		catch_up(r);
		if (!config->enabled || !selector_equal(&config->selector, &r->config.selector))
			stop(r, true);
	}
	target_config_copy(&r->config, config);
	update_intake(r);
	if (renews && intake_is_open(&r->intake))
		engine_end_slot(r->engine, &r->intake, true);

	bool starts = config->enabled && !intake_is_open(&r->intake);
	if (starts || !config->enabled)
		recording_set_problem(r, NULL);
	if (!config->enabled)
		return 0;
	if (starts && start(r) < 0)
		return -ENOSPC;

	int result = found ? recording_bind_selection(r, found) : 0;
	if (starts && !found)
		recording_look_up(r);
	if (result == 0 && r->intake.selection &&
	    (result = recording_set_sampling(r, recording_may_match(r))) < 0)
		recording_set_problem(r,
				      g_strdup_printf("Cannot sample: %s.", g_strerror(-result)));
	if (result == 0 && renews && config->wall)
		engine_rescan(r->engine);
	intake_note_activity(&r->intake, clock_ns(CLOCK_MONOTONIC));
	if (result < 0) {
		break_tap(r);
		stop(r, !starts);
	}
	return result;
}

void recording_settle(struct recording *r, done_fn *done, void *context)
{
	intake_settle(&r->intake, done, context);
}

uint64_t recording_set_tap(struct recording *r, const struct slot_tap *tap)
{
	engine_catch_up(r->engine, &r->intake);
	engine_end_slot(r->engine, &r->intake, true);
	r->intake.tap = tap;
	return r->intake.series.next_number + r->intake.series.drafts.length - 1;
}

void recording_keep_symbols(struct recording *r, bool keeps)
{
	r->intake.keeps_symbols = keeps;
}

/* Pauses the target for a reset, or resumes it if `done` is NULL. */
static void set_resetting(struct recording *r, writer_fn *done)
{
	catch_up(r);
	r->reset_done = done;
	update_intake(r);
	intake_note_activity(&r->intake, 0);
}

static void on_reset(void *recording, int error)
{
	struct recording *r = recording;
	writer_fn *done = r->reset_done;
	set_resetting(r, NULL);
	if (r->intake.id >= 0)
		engine_forget_symbols(r->engine, &r->intake);
	intake_start_over(&r->intake);
	if (intake_is_open(&r->intake) && r->config.wall) {
		engine_end_slot(r->engine, &r->intake, true);
		engine_rescan(r->engine);
	}
	series_set_gate(&r->intake.series, 0);
	done(r->reset_context, error);
}

static void on_settled_for_reset(void *recording)
{
	struct recording *r = recording;
	writer_reset(r->parts->writer, r->intake.series.target, on_reset, r);
}

/* The slots that have ended are written before the history is deleted. Otherwise one that was still
 * pending would be written afterwards and survive the reset. The series' gate holds back later
 * slots until the reset is over. */
int recording_reset(struct recording *r, writer_fn *done, void *context)
{
	if (r->reset_done)
		return -EBUSY;
	break_tap(r);
	r->reset_context = context;
	set_resetting(r, done);
	series_set_gate(&r->intake.series, r->intake.series.n_opened + 1);
	if (intake_is_open(&r->intake))
		engine_end_slot(r->engine, &r->intake, true);
	intake_settle(&r->intake, on_settled_for_reset, r);
	return 0;
}

struct recording *recording_new(const struct daemon_parts *parts, struct engine *engine,
				const char *target)
{
	struct recording *r = g_new(struct recording, 1);
	*r = (struct recording){parts, engine};
	engine_init_intake(engine, &r->intake, target);
	r->intake.lightened = (struct alarm){parts->event, on_lightened, r};
	r->intake.on_boundary = recording_follow_selection;
	r->intake.owner = r;
	return r;
}

void recording_free(struct recording *r)
{
	if (!r)
		return;
	intake_clear(&r->intake);
	target_config_clear(&r->config);
	g_free(r->problem);
	g_free(r);
}

enum recording_state recording_state(const struct recording *r)
{
	if (!intake_is_open(&r->intake))
		return STATE_DISABLED;
	if (r->config.paused)
		return STATE_PAUSED;
	return intake_is_present(&r->intake) ? STATE_RECORDING : STATE_WAITING;
}

unsigned recording_n_members(const struct recording *r)
{
	return r->intake.selection ? selection_n_members(r->intake.selection) : 0;
}

struct cgroup_set_counts recording_count_cgroups(const struct recording *r)
{
	const struct cgroup_set *set = intake_set(&r->intake);
	return set ? cgroup_set_count(set) : (struct cgroup_set_counts){0};
}

const char *recording_problem(const struct recording *r)
{
	return r->problem;
}

const GPtrArray *recording_notes(const struct recording *r)
{
	return r->intake.notes;
}
