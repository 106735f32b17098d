#include "service/recording.h"

#include "base/clock.h"
#include "base/log.h"
#include "service/incidents.h"
#include "service/selection.h"
#include "service/series.h"
#include "service/unit.h"

/* While nothing matches, in case a unit has moved to another slice or a symlink to another file. */
#define LOOK_AGAIN_NS (10 * NSEC_PER_SEC)

struct recording {
	struct engine *engine;
	struct wish wish;
	int id;                      /* Kept until the last slot is out; else -1. */
	struct selection *selection; /* NULL until its lookup has succeeded. */
	bool keeps_symbols;
	bool looking, sampling;
	uint64_t looked_ns;
	char *problem;

	struct series series;
	struct open_waits waits;
	const struct slot_tap *tap; /* Or NULL. */
	struct alarm tidy;
	struct draft *closed; /* Between a cut and its seal. */
	struct engine_totals totals;
	uint64_t n_lost;
	uint32_t n_members_refused;
	GPtrArray *notes;
	struct incidents incidents;
	uint64_t bound_ns; /* When the selection was opened. */
	GQueue settlings;
	writer_fn *reset_done; /* While the history is being deleted. */
	void *reset_context;
};

struct settling {
	struct recording *recording;
	uint64_t last_serial; /* Of the drafts that it waits for. */
	done_fn *done;
	void *context;
};

static void on_written(void *settling, int error)
{
	g_autofree struct settling *s = settling;
	s->done(s->context);
}

static void on_named(void *settling)
{
	struct settling *s = settling;
	writer_sync(s->recording->engine->writer, on_written, s);
}

static void advance_settlings(struct recording *r)
{
	const struct draft *oldest = g_queue_peek_head(&r->series.drafts);
	for (const struct settling *s; (s = g_queue_peek_head(&r->settlings));) {
		if (oldest && oldest->serial <= s->last_serial)
			break;
		namer_wait(r->engine->namer, r->series.target, false, on_named,
			   g_queue_pop_head(&r->settlings));
	}
}

void recording_settle(struct recording *r, done_fn *done, void *context)
{
	struct settling s = {r, r->series.n_opened - (r->series.open != NULL), done, context};
	g_queue_push_tail(&r->settlings, g_memdup2(&s, sizeof(s)));
	advance_settlings(r);
}

static void on_incident(void *recording, const struct pin *incident)
{
	struct recording *r = recording;
	writer_add_incident(r->engine->writer, r->series.target, incident);
}

static void on_slot(void *recording, struct draft *d)
{
	struct recording *r = recording;
	open_waits_carry(&r->waits, d, g_queue_peek_head(&r->series.drafts));
	if (!r->series.open || (d->waits_from_ns && !r->series.open->waits_from_ns))
		alarm_set(&r->tidy, 0);
	if (d->slot->summary.n_samples)
		g_ptr_array_set_size(r->notes, 0);
	for (guint i = 0; i < d->slot->notes->len && d->slot->summary.n_samples; i++)
		g_ptr_array_add(r->notes,
				g_strdup(slot_string(d->tables,
						     g_array_index(d->slot->notes, uint32_t, i))));
	const struct settings *settings = r->engine->settings;
	struct slot_summary summary = d->slot->summary;
	writer_add_slot(r->engine->writer, r->series.target, g_steal_pointer(&d->tables),
			g_steal_pointer(&d->slot));
	incidents_end_slot(&r->incidents, settings_incidents(settings, r->series.target),
			   settings->slot_duration_ns, &summary, d->start_ns, on_incident, r);
	advance_settlings(r);
}

static bool is_present(const struct recording *r)
{
	return r->selection && selection_present(r->selection);
}

static bool is_paused(const struct recording *r)
{
	return r->wish.paused || r->reset_done;
}

static void note_activity(struct recording *r, uint64_t time_ns)
{
	enum activity activity = is_present(r) ? ACTIVITY_ACTIVE : ACTIVITY_WAITING;
	series_set_activity(&r->series, is_paused(r) ? ACTIVITY_PAUSED : activity, time_ns);
}

static void measure(struct recording *r)
{
	uint64_t cpu_ns = r->selection ? selection_take_cpu_ns(r->selection) : 0;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	series_add_cpu(&r->series, is_paused(r) ? 0 : cpu_ns, now_ns);
	note_activity(r, now_ns);
}

static void catch_up(struct recording *r)
{
	if (r->series.open && r->series.open->waits_from_ns)
		engine_scan(r->engine, false);
	else
		engine_drain(r->engine);
	measure(r);
}

static void open_draft(struct recording *r, uint64_t time_ns)
{
	const struct draft *before = g_queue_peek_tail(&r->series.drafts);
	struct draft *d = series_open(&r->series, time_ns);
	d->target_id = r->id;
	d->wanted_threads = g_strdupv(r->wish.threads);
	d->slot->summary.start_wall_ns = slot_clock_label(&r->engine->clock, time_ns);
	d->slot->summary.period_ns = NSEC_PER_SEC / wish_sampling_hz(&r->wish);
	d->slot->summary.host_weight = r->engine->settings->host_weight;
	if (!r->wish.wall || is_paused(r))
		return;
	uint64_t period_ns = d->slot->summary.wait_period_ns = d->slot->summary.period_ns;
	bool goes_on = before && before->waits_from_ns && before->end_ns == time_ns;
	d->waits_from_ns = time_ns - (goes_on ? period_ns : 0);
}

void recording_cut(struct recording *r, uint64_t time_ns)
{
	if (!r->series.open || time_ns <= r->series.open->start_ns)
		return;
	r->closed = series_close(&r->series, time_ns);
	open_draft(r, time_ns);
}

/* Fills in what has happened to the whole daemon since the last slot, and lets the draft go. */
static void release(struct recording *r, struct draft *d, const struct engine_totals *now)
{
	const struct control *control = r->engine->program->control;
	uint64_t n_lost = __atomic_load_n(&control->n_lost[r->id], __ATOMIC_RELAXED);
	struct slot_summary *s = &d->slot->summary;
	s->n_lost[LOSS_RING_FULL] = n_lost - r->n_lost;
	s->n_tables_evicted = now->recorder.n_tables_evicted - r->totals.recorder.n_tables_evicted;
	s->n_side_band_lost = now->recorder.n_side_band_lost - r->totals.recorder.n_side_band_lost;
	s->self_cpu_ns = now->usage.cpu_ns - MIN(r->totals.usage.cpu_ns, now->usage.cpu_ns);
	s->self_rss_bytes = now->usage.rss_bytes;
	if (control->n_members_refused != r->n_members_refused &&
	    selection_hooks(r->wish.selector.kind) == HOOKS_MEMBERS)
		slot_add_note(d->slot, d->tables,
			      "Some processes could not be followed, and are missing: select so "
			      "many by unit or cgroup.");
	if (r->tap)
		r->tap->fill(r->tap->context, d);
	r->n_lost = n_lost;
	r->n_members_refused = control->n_members_refused;
	r->totals = *now;
	draft_release(d);
}

/* A pid whose processes have all ended can never match again. */
static bool may_match(const struct recording *r)
{
	return r->wish.selector.kind != SELECT_PID || is_present(r);
}

/* A stack that was copied counts only if BPF could have told of the thread's waking meanwhile. */
static bool awaits_stacks(const struct recording *r)
{
	for (const GList *link = r->series.drafts.head; link; link = link->next)
		if (link->data != r->series.open && ((struct draft *)link->data)->waits_from_ns)
			return true;
	return false;
}

static int set_sampling(struct recording *r, bool sampling)
{
	r->sampling = sampling && !r->wish.paused;
	bool wall = (r->sampling && r->wish.wall) || awaits_stacks(r);
	struct demand demand = {r->sampling || wall ? wish_sampling_hz(&r->wish) : 0,
				r->wish.unwind,
				r->series.open ? selection_hooks(r->wish.selector.kind) : 0, wall};
	return sampler_set(r->engine->sampler, r->id, demand);
}

/* Gives up what only slots that are out by now have needed. */
static void tidy(void *recording)
{
	struct recording *r = recording;
	if (r->id < 0)
		return;
	set_sampling(r, r->sampling);
	if (g_queue_is_empty(&r->series.drafts)) {
		engine_remove(r->engine, r->id);
		r->id = -1;
	}
}

static void set_problem(struct recording *r, char *problem)
{
	if (problem && g_strcmp0(problem, r->problem) != 0)
		log_warning("%s: %s", r->series.target, problem);
	g_free(r->problem);
	r->problem = problem;
}

static void on_selection_change(void *recording)
{
	struct recording *r = recording;
	engine_drain(r->engine);
	selection_refresh(r->selection);
	note_activity(r, clock_ns(CLOCK_MONOTONIC));
}

static void watch_unit(struct recording *r)
{
	if (r->selection && r->wish.selector.kind == SELECT_UNIT)
		unit_watch_start(&r->engine->unit_watch);
}

static int bind_selection(struct recording *r, const struct found *found)
{
	if (r->selection &&
	    (found->error || g_str_equal(selection_value(r->selection), found->value)))
		return 0;
	set_problem(r, g_strdup(found->error));
	if (found->error)
		return 0;
	g_clear_pointer(&r->selection, selection_free);
	struct engine *e = r->engine;
	int result = set_sampling(r, true);
	if (result == 0)
		result = selection_open(&(struct selection_parts){e->event, e->program, r->id,
								  on_selection_change, r},
					found, &r->selection);
	if (result < 0) {
		set_problem(r, g_strdup_printf("Cannot start sampling: %s. `profctl doctor` checks "
					       "this host.",
					       g_strerror(-result)));
		return result;
	}
	r->bound_ns = clock_ns(CLOCK_MONOTONIC);
	if (r->wish.wall)
		engine_scan(e, true);
	else
		engine_drain(e);
	note_activity(r, r->bound_ns);
	watch_unit(r);
	return 0;
}

static void look_up(struct recording *r);

static void on_found(void *recording, const struct found *found)
{
	struct recording *r = recording;
	r->looking = false;
	if (!r->series.open)
		return;
	if (wish_selects_same(&r->wish, &(struct wish){.selector = found->selector}))
		bind_selection(r, found);
	else if (!r->selection)
		look_up(r);
}

static void look_up(struct recording *r)
{
	r->looked_ns = clock_ns(CLOCK_MONOTONIC);
	if (!r->looking)
		lookup_selector(r->engine->lookups, &r->wish.selector, on_found, r);
	r->looking = true;
}

void recording_seal(struct recording *r, const struct engine_totals *totals)
{
	if (!r->closed)
		return;
	measure(r);
	release(r, g_steal_pointer(&r->closed), totals);
	watch_unit(r);

	enum selector_kind kind = r->wish.selector.kind;
	if (r->sampling && r->selection && !may_match(r)) {
		set_sampling(r, false);
		set_problem(r, g_strdup_printf("Process %s has ended.", r->wish.selector.value));
	} else if (!r->sampling && !r->wish.paused && is_present(r)) {
		/* The news of a descendant was still in the ring when the process ended. */
		if (set_sampling(r, true) == 0)
			set_problem(r, NULL);
	}
	bool may_move = kind == SELECT_UNIT || kind == SELECT_EXE || !r->selection;
	if (!is_present(r) && kind != SELECT_PID && may_move &&
	    r->series.activity_ns > r->looked_ns + LOOK_AGAIN_NS)
		look_up(r);
}

struct open_waits *recording_waits(struct recording *r)
{
	return &r->waits;
}

struct draft *recording_oldest_draft(struct recording *r)
{
	return g_queue_peek_head(&r->series.drafts);
}

void recording_add_takers(struct recording *r, const struct sample_record *record, GArray *takers)
{
	if (record->wait.off_ns) {
		bool has_ended = record->wait.blocked_ns || record->wait.runnable_ns;
		(has_ended ? open_waits_end : open_waits_begin)(&r->waits, &r->series.drafts,
								record, takers);
		return;
	}
	struct draft *d = series_draft_at(&r->series, record->time_ns);
	if (!d || !r->selection || is_paused(r))
		return;
	uint64_t period_ns = d->slot->summary.period_ns;
	selection_sampled(r->selection, (pid_t)record->pid, period_ns);
	/* The sample proves that the target ran, though it may have come and gone unseen. */
	if (r->series.activity == ACTIVITY_WAITING) {
		series_set_activity(&r->series, ACTIVITY_ACTIVE,
				    record->time_ns - MIN(period_ns, record->time_ns));
		note_activity(r, record->time_ns);
	}
	struct taker taker = {d, .time_ns = record->time_ns, .weight_ns = period_ns};
	if (draft_admit(d, record, &taker.thread))
		g_array_append_val(takers, taker);
}

void recording_apply(struct recording *r, const struct member_record *record)
{
	if (!r->selection)
		return;
	if (record->event == MEMBER_KILLED || record->event == MEMBER_OOM_KILLED) {
		incidents_note_death(&r->incidents, record);
		return;
	}
	selection_apply(r->selection, record);
	note_activity(r, record->time_ns);
}

void recording_hear(struct recording *r, const struct unit_news *news)
{
	if (!r->selection || r->wish.selector.kind != SELECT_UNIT ||
	    !unit_owns_cgroup(news->unit, selection_value(r->selection)))
		return;
	if (news->result)
		incidents_note_unit_result(&r->incidents, news->result);
	if (news->state_changed_ns > r->bound_ns && !is_paused(r))
		incidents_note_unit_change(&r->incidents, news->unit, news->state_changed_ns);
}

void recording_keep_symbols(struct recording *r, bool keeps)
{
	r->keeps_symbols = keeps;
}

bool recording_release_symbols(struct recording *r, const char *target, const struct object_id *id)
{
	if (!g_str_equal(target, r->series.target))
		return true;
	if (r->keeps_symbols || series_refers_to(&r->series, id))
		return false;
	recorder_forget_symbols(r->engine->recorder, r->id, id);
	return true;
}

static int start(struct recording *r)
{
	if (r->id < 0 && (r->id = engine_add(r->engine, r)) < 0) {
		set_problem(r, g_strdup_printf("No more than %d targets can be enabled at once.",
					       MAX_TARGETS));
		return -ENOSPC;
	}
	const struct control *control = r->engine->program->control;
	r->n_lost = control->n_lost[r->id];
	r->n_members_refused = control->n_members_refused;
	r->totals = engine_totals(r->engine);
	if (g_queue_is_empty(&r->series.drafts))
		incidents_clear(&r->incidents);
	uint64_t now_ns = engine_now(r->engine);
	series_set_activity(&r->series, ACTIVITY_WAITING, now_ns);
	series_add_cpu(&r->series, 0, now_ns);
	open_draft(r, now_ns);
	return 0;
}

/* Ends the open slot now. If `next` is given, another follows with its options. */
static void end_slot(struct recording *r, const struct wish *next)
{
	struct draft *d = series_close(&r->series, r->series.activity_ns);
	if (next && next != &r->wish)
		wish_copy(&r->wish, next);
	if (next)
		open_draft(r, d->end_ns);
	struct engine_totals totals = engine_totals(r->engine);
	release(r, d, &totals);
}

/* A recording that never got going leaves no slot. */
static void stop(struct recording *r, bool has_begun)
{
	g_clear_pointer(&r->selection, selection_free);
	/* What it has sent last would make its processes members of the next selection. */
	engine_drain(r->engine);
	if (has_begun || r->series.open->n_holds > 1) {
		end_slot(r, NULL);
	} else {
		series_abandon(&r->series);
		alarm_set(&r->tidy, 0);
	}
	set_sampling(r, false);
}

uint64_t recording_set_tap(struct recording *r, const struct slot_tap *tap)
{
	catch_up(r);
	end_slot(r, &r->wish);
	r->tap = tap;
	return r->series.next_number + r->series.drafts.length - 1;
}

int recording_target_id(const struct recording *r)
{
	return r->selection && !is_paused(r) ? r->id : -1;
}

static void break_tap(struct recording *r)
{
	if (r->tap)
		r->tap->on_break(r->tap->context);
}

static bool same_threads(char *const *a, char *const *b)
{
	return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

/* A slot has one period and one choice of threads, and has waits throughout or not at all. */
static bool needs_new_slot(const struct wish *a, const struct wish *b)
{
	return a->frequency_hz != b->frequency_hz || !same_threads(a->threads, b->threads) ||
	       a->wall != b->wall || (a->wall && a->paused != b->paused);
}

int recording_set(struct recording *r, const struct wish *wish, const struct found *found)
{
	if (!wish->enabled || wish->paused || !wish_selects_same(wish, &r->wish))
		break_tap(r);
	bool renews = r->series.open && needs_new_slot(wish, &r->wish);
	if (r->series.open) {
		catch_up(r);
		if (!wish->enabled || !wish_selects_same(wish, &r->wish))
			stop(r, true);
		else if (renews)
			end_slot(r, wish);
	}
	wish_copy(&r->wish, wish);
	bool starts = wish->enabled && !r->series.open;
	if (starts || !wish->enabled)
		set_problem(r, NULL);
	if (!wish->enabled)
		return 0;
	if (starts && start(r) < 0)
		return -ENOSPC;

	int result = found ? bind_selection(r, found) : 0;
	if (starts && !found)
		look_up(r);
	if (result == 0 && r->selection && (result = set_sampling(r, may_match(r))) < 0)
		set_problem(r, g_strdup_printf("Cannot sample: %s.", g_strerror(-result)));
	if (result == 0 && renews && wish->wall)
		engine_scan(r->engine, true);
	note_activity(r, clock_ns(CLOCK_MONOTONIC));
	if (result < 0) {
		break_tap(r);
		stop(r, !starts);
	}
	return result;
}

static void on_reset(void *recording, int error)
{
	struct recording *r = recording;
	catch_up(r);
	writer_fn *done = r->reset_done;
	r->reset_done = NULL;
	note_activity(r, 0);
	if (r->id >= 0)
		recorder_forget_target(r->engine->recorder, r->id);
	g_ptr_array_set_size(r->notes, 0);
	incidents_clear(&r->incidents);
	r->series.next_number = writer_ledger(r->engine->writer, r->series.target).extent.next_slot;
	if (r->series.open && r->wish.wall) {
		end_slot(r, &r->wish);
		engine_scan(r->engine, true);
	}
	series_set_gate(&r->series, 0);
	done(r->reset_context, error);
}

static void on_settled_for_reset(void *recording)
{
	struct recording *r = recording;
	writer_reset(r->engine->writer, r->series.target, on_reset, r);
}

int recording_reset(struct recording *r, writer_fn *done, void *context)
{
	if (r->reset_done)
		return -EBUSY;
	break_tap(r);
	catch_up(r);
	r->reset_done = done;
	r->reset_context = context;
	note_activity(r, 0);
	series_set_gate(&r->series, r->series.n_opened + 1);
	if (r->series.open)
		end_slot(r, &r->wish);
	recording_settle(r, on_settled_for_reset, r);
	return 0;
}

struct recording *recording_new(struct engine *engine, const char *target)
{
	struct recording *r = g_new(struct recording, 1);
	*r = (struct recording){
		.engine = engine,
		.id = -1,
		.tidy = {engine->event, tidy, r},
		.series = {target, &engine->budget, on_slot, r,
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
	wish_clear(&r->wish);
	g_ptr_array_unref(r->notes);
	g_free(r->problem);
	g_free(r);
}

enum recording_state recording_state(const struct recording *r)
{
	if (!r->series.open)
		return STATE_DISABLED;
	if (r->wish.paused)
		return STATE_PAUSED;
	return is_present(r) ? STATE_RECORDING : STATE_WAITING;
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
