#include "service/slot/intake.h"

#include "base/clock.h"
#include "service/disk/symbol_saver.h"
#include "service/disk/writer.h"
#include "service/slot/intake_events.h"

/* A pending intake_settle(). It waits in turn for the drafts to go to the writer, for the symbol
 * saver, and for the writer. */
struct settling {
	struct writer *writer;
	uint64_t last_serial; /* The serial of the newest draft that it waits for. */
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
	writer_settle(((struct settling *)settling)->writer, on_written, settling);
}

static void advance_settlings(struct intake *in)
{
	const struct draft *oldest = g_queue_peek_head(&in->series.drafts);
	for (const struct settling *s; (s = g_queue_peek_head(&in->settlings));) {
		if (oldest && oldest->serial <= s->last_serial)
			break;
		symbol_saver_wait(in->parts->symbol_saver, in->series.target, false, on_named,
				  g_queue_pop_head(&in->settlings));
	}
}

void intake_settle(struct intake *in, done_fn *done, void *context)
{
	struct settling s = {in->parts->writer, in->series.n_opened - intake_is_open(in), done,
			     context};
	g_queue_push_tail(&in->settlings, g_memdup2(&s, sizeof(s)));
	advance_settlings(in);
}

static void on_incident(void *intake, const struct pin *incident)
{
	struct intake *in = intake;
	writer_add_incident(in->parts->writer, in->series.target, incident);
}

static void keep_notes(struct intake *in, const struct draft *d)
{
	g_ptr_array_set_size(in->notes, 0);
	for (guint i = 0; i < d->slot->notes->len; i++)
		g_ptr_array_add(in->notes,
				g_strdup(slot_string(d->tables,
						     g_array_index(d->slot->notes, uint32_t, i))));
}

/* Called by the series when a draft has all its samples and its slot number. */
static void hand_to_writer(void *intake, struct draft *d)
{
	struct intake *in = intake;
	open_waits_carry(&in->waits, d, g_queue_peek_head(&in->series.drafts));
	if (!in->series.open || (d->waits_from_ns && !in->series.open->waits_from_ns))
		alarm_set(&in->lightened, 0);
	if (d->slot->summary.n_samples)
		keep_notes(in, d);
	intake_finish_events(d);
	draft_labels_finish(&d->labels, d->slot, d->tables);

	const struct settings *settings = in->parts->settings;
	const struct incident_settings *rules = settings_incidents(settings, in->series.target);
	/* The slot goes first, since it may be the one that makes the target's folder. */
	struct slot outline = {.summary = d->slot->summary};
	if (rules->cpu_above_percent > 0)
		outline.values = slot_values_copy(d->slot->values);
	writer_add_slot(in->parts->writer, in->series.target, g_steal_pointer(&d->tables),
			g_steal_pointer(&d->slot));
	incidents_end_slot(&in->incidents, rules, settings->slot_duration_ns, &outline, d->start_ns,
			   on_incident, in);
	slot_values_free(outline.values);
	advance_settlings(in);
}

static uint64_t next_number(const struct intake *in)
{
	return writer_ledger(in->parts->writer, in->series.target).extent.next_slot;
}

void intake_init(struct intake *in, const struct daemon_parts *parts, const char *target,
		 const struct slot_clock *clock, struct draft_budget *budget)
{
	*in = (struct intake){
		.id = -1,
		.parts = parts,
		.clock = clock,
		.series = {target, budget, hand_to_writer, in},
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	in->series.next_number = next_number(in);
	open_waits_init(&in->waits);
}

void intake_clear(struct intake *in)
{
	alarm_clear(&in->lightened);
	open_waits_clear(&in->waits);
	series_clear(&in->series);
	incidents_clear(&in->incidents);
	g_ptr_array_unref(in->notes);
}

void intake_start_over(struct intake *in)
{
	g_ptr_array_set_size(in->notes, 0);
	incidents_clear(&in->incidents);
	in->series.next_number = next_number(in);
}

bool intake_awaits_stacks(const struct intake *in)
{
	for (const GList *link = in->series.drafts.head; link; link = link->next)
		if (link->data != in->series.open && ((struct draft *)link->data)->waits_from_ns)
			return true;
	return false;
}

bool intake_needs_symbols(const struct intake *in, const struct object_id *id)
{
	return in->keeps_symbols || series_refers_to(&in->series, id);
}

void intake_note_activity(struct intake *in, uint64_t time_ns)
{
	enum activity activity = intake_is_present(in) ? ACTIVITY_ACTIVE : ACTIVITY_WAITING;
	series_set_activity(&in->series, in->is_paused ? ACTIVITY_PAUSED : activity, time_ns);
}

void intake_measure(struct intake *in)
{
	uint64_t cpu_ns = in->selection ? selection_take_cpu_ns(in->selection) : 0;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	series_add_cpu(&in->series, in->is_paused ? 0 : cpu_ns, now_ns);
	intake_note_activity(in, now_ns);
}

static void open_draft(struct intake *in, uint64_t time_ns)
{
	const struct draft *before = g_queue_peek_tail(&in->series.drafts);
	struct draft *d = series_open(&in->series, time_ns);
	d->target_id = in->id;
	d->directory = in->directory;
	d->wanted_threads = g_strdupv(in->options.threads);
	g_strlcpy(d->launcher, in->options.launcher, sizeof(d->launcher));
	d->slot->summary.start_wall_ns = slot_clock_label(in->clock, time_ns);
	d->slot->clock_offset_ns =
		in->clock->wall_offset_ns - clock_lead_ns(CLOCK_BOOTTIME, CLOCK_MONOTONIC);
	d->slot->summary.period_ns = NSEC_PER_SEC / in->options.frequency_hz;
	d->slot->summary.host_weight = in->parts->settings->host_weight;
	if (!in->options.wall || in->is_paused)
		return;

	uint64_t period_ns = d->slot->summary.wait_period_ns = d->slot->summary.period_ns;
	/* The scan ignores waits shorter than one period. If the previous slot recorded waits too,
	 * this slot reaches back by a period to take what that one missed. */
	bool goes_on = before && before->waits_from_ns && before->end_ns == time_ns;
	d->waits_from_ns = time_ns - (goes_on ? period_ns : 0);
}

void intake_start(struct intake *in, uint64_t time_ns, const struct intake_figures *now)
{
	in->figures = *now;
	if (g_queue_is_empty(&in->series.drafts))
		incidents_clear(&in->incidents);
	series_set_activity(&in->series, ACTIVITY_WAITING, time_ns);
	series_add_cpu(&in->series, 0, time_ns);
	open_draft(in, time_ns);
}

bool intake_cut(struct intake *in, uint64_t time_ns)
{
	if (!in->series.open || time_ns <= in->series.open->start_ns)
		return false;
	in->closed = series_close(&in->series, time_ns);
	open_draft(in, time_ns);
	return true;
}

void intake_note_selection(struct intake *in, struct draft *d)
{
	if (in->selection)
		d->slot->summary.selector = selection_hash(in->selection);
	if (!intake_set(in))
		return;
	g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
	cgroup_set_take_notes(intake_set(in), notes);
	for (guint i = 0; i < notes->len && !in->is_paused; i++)
		slot_add_note(d->slot, d->tables, notes->pdata[i]);
}

/* Fills in the daemon's figures since the previous slot, runs the tap, and releases the intake's
 * hold on the draft. */
static void release(struct intake *in, struct draft *d, const struct intake_figures *now)
{
	const struct intake_figures *last = &in->figures;
	struct slot_summary *s = &d->slot->summary;
	s->n_lost[LOSS_RING_FULL] = now->n_lost - last->n_lost;
	s->n_tables_evicted = now->n_tables_evicted - last->n_tables_evicted;
	s->n_side_band_lost = now->n_side_band_lost - last->n_side_band_lost;
	s->self_cpu_ns = now->self_cpu_ns - MIN(last->self_cpu_ns, now->self_cpu_ns);
	s->self_rss_bytes = now->self_rss_bytes;
	for (size_t i = 0; i < G_N_ELEMENTS(now->notes); i++)
		if (now->notes[i])
			slot_add_note(d->slot, d->tables, now->notes[i]);
	intake_note_selection(in, d);
	if (in->tap)
		in->tap->fill(in->tap->context, d);
	in->figures = *now;
	draft_release(d);
}

void intake_seal(struct intake *in, const struct intake_figures *now)
{
	intake_measure(in);
	release(in, g_steal_pointer(&in->closed), now);
}

void intake_end_slot(struct intake *in, bool goes_on, const struct intake_figures *now)
{
	struct draft *d = series_close(&in->series, in->series.activity_ns);
	if (goes_on)
		open_draft(in, d->end_ns);
	release(in, d, now);
}

bool intake_abandon(struct intake *in)
{
	if (in->series.open->n_holds > 1)
		return false;
	series_abandon(&in->series);
	alarm_set(&in->lightened, 0);
	return true;
}

void intake_share(struct intake *in, const struct sample_record *record, GArray *portions)
{
	if (record->wait.off_ns) {
		bool has_ended = record->wait.blocked_ns || record->wait.runnable_ns;
		(has_ended ? open_waits_end : open_waits_begin)(&in->waits, &in->series.drafts,
								record, portions);
		return;
	}

	struct draft *d = series_draft_at(&in->series, record->time_ns);
	if (!d || !in->selection || in->is_paused)
		return;
	uint64_t period_ns = d->slot->summary.period_ns;
	selection_sampled(in->selection, record, period_ns);
	/* The sample proves that the target ran, even if its process started and exited without
	 * being noticed. */
	if (in->series.activity == ACTIVITY_WAITING) {
		series_set_activity(&in->series, ACTIVITY_ACTIVE,
				    record->time_ns - MIN(period_ns, record->time_ns));
		intake_note_activity(in, record->time_ns);
	}

	struct portion portion = {d, .time_ns = record->time_ns, .weight_ns = period_ns};
	if (draft_admit(d, record, &portion.thread))
		g_array_append_val(portions, portion);
}

void intake_take_member(struct intake *in, const struct member_record *record)
{
	if (!in->selection)
		return;
	if (record->event == MEMBER_KILLED || record->event == MEMBER_OOM_KILLED) {
		intake_add_death(in, record);
		return;
	}
	bool was_present = intake_is_present(in);
	selection_apply(in->selection, record);
	intake_add_coming_or_going(in, record, was_present);
	intake_note_activity(in, record->time_ns);
}
