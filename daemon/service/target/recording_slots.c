/* A recording's slots: opens each, finds it for a sample, fills in its summary, and hands it to the
 * writer. */
#include "kernel/selectors.h"
#include "service/target/recording_state.h"

static void on_incident(void *recording, const struct pin *incident)
{
	struct recording *r = recording;
	writer_add_incident(r->engine->writer, r->series.target, incident);
}

void recording_on_slot(void *recording, struct draft *d)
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
	recording_advance_settlings(r);
}

void recording_note_activity(struct recording *r, uint64_t time_ns)
{
	enum activity activity = recording_is_present(r) ? ACTIVITY_ACTIVE : ACTIVITY_WAITING;
	series_set_activity(&r->series, recording_is_paused(r) ? ACTIVITY_PAUSED : activity,
			    time_ns);
}

static void measure(struct recording *r)
{
	uint64_t cpu_ns = r->selection ? selection_take_cpu_ns(r->selection) : 0;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	series_add_cpu(&r->series, recording_is_paused(r) ? 0 : cpu_ns, now_ns);
	recording_note_activity(r, now_ns);
}

void recording_catch_up(struct recording *r)
{
	if (r->series.open && r->series.open->waits_from_ns)
		engine_scan(r->engine, false);
	else
		engine_drain(r->engine);
	measure(r);
}

void recording_open_draft(struct recording *r, uint64_t time_ns)
{
	const struct draft *before = g_queue_peek_tail(&r->series.drafts);
	struct draft *d = series_open(&r->series, time_ns);
	d->target_id = r->id;
	d->wanted_threads = g_strdupv(r->config.threads);
	g_strlcpy(d->launcher, r->config.launcher, sizeof(d->launcher));
	d->slot->summary.start_wall_ns = slot_clock_label(&r->engine->clock, time_ns);
	d->slot->clock_offset_ns =
		r->engine->clock.wall_offset_ns - clock_lead_ns(CLOCK_BOOTTIME, CLOCK_MONOTONIC);
	d->slot->summary.period_ns = NSEC_PER_SEC / r->config.frequency_hz;
	d->slot->summary.host_weight = r->engine->settings->host_weight;
	if (!r->config.wall || recording_is_paused(r))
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
	recording_open_draft(r, time_ns);
}

/* Fills in what has happened to the whole daemon since the last slot, and lets the draft go. */
static void release(struct recording *r, struct draft *d, const struct engine_totals *now)
{
	const struct control *control = r->engine->program->control;
	uint64_t n_lost = __atomic_load_n(&control->n_lost[r->id], __ATOMIC_RELAXED);
	struct slot_summary *s = &d->slot->summary;
	s->n_lost[LOSS_RING_FULL] = n_lost - r->n_lost;
	s->n_tables_evicted = now->resolver.n_tables_evicted - r->totals.resolver.n_tables_evicted;
	s->n_side_band_lost = now->resolver.n_side_band_lost - r->totals.resolver.n_side_band_lost;
	s->self_cpu_ns = now->usage.cpu_ns - MIN(r->totals.usage.cpu_ns, now->usage.cpu_ns);
	s->self_rss_bytes = now->usage.rss_bytes;
	if (selectors_take_lack(r->engine->program, r->id))
		slot_add_note(d->slot, d->tables,
			      "Some processes could not be followed, and are missing: select so "
			      "many by unit or cgroup.");
	if (sampler_note(r->engine->sampler))
		slot_add_note(d->slot, d->tables, sampler_note(r->engine->sampler));
	if (r->tap)
		r->tap->fill(r->tap->context, d);
	r->n_lost = n_lost;
	r->totals = *now;
	draft_release(d);
}

void recording_seal(struct recording *r, const struct engine_totals *totals)
{
	if (!r->closed)
		return;
	measure(r);
	release(r, g_steal_pointer(&r->closed), totals);
	recording_follow_selection(r);
}

void recording_end_slot(struct recording *r, const struct target_config *next)
{
	struct draft *d = series_close(&r->series, r->series.activity_ns);
	if (next && next != &r->config)
		target_config_copy(&r->config, next);
	if (next)
		recording_open_draft(r, d->end_ns);
	struct engine_totals totals = engine_totals(r->engine);
	release(r, d, &totals);
}

uint64_t recording_set_tap(struct recording *r, const struct slot_tap *tap)
{
	recording_catch_up(r);
	recording_end_slot(r, &r->config);
	r->tap = tap;
	return r->series.next_number + r->series.drafts.length - 1;
}

void recording_break_tap(struct recording *r)
{
	if (r->tap)
		r->tap->on_break(r->tap->context);
}

struct open_waits *recording_waits(struct recording *r)
{
	return &r->waits;
}

struct draft *recording_oldest_draft(struct recording *r)
{
	return g_queue_peek_head(&r->series.drafts);
}

void recording_add_portions(struct recording *r, const struct sample_record *record,
			    GArray *portions)
{
	if (record->wait.off_ns) {
		bool has_ended = record->wait.blocked_ns || record->wait.runnable_ns;
		(has_ended ? open_waits_end : open_waits_begin)(&r->waits, &r->series.drafts,
								record, portions);
		return;
	}
	struct draft *d = series_draft_at(&r->series, record->time_ns);
	if (!d || !r->selection || recording_is_paused(r))
		return;
	uint64_t period_ns = d->slot->summary.period_ns;
	selection_sampled(r->selection, record, period_ns);
	/* The sample proves that the target ran, though it may have come and gone unseen. */
	if (r->series.activity == ACTIVITY_WAITING) {
		series_set_activity(&r->series, ACTIVITY_ACTIVE,
				    record->time_ns - MIN(period_ns, record->time_ns));
		recording_note_activity(r, record->time_ns);
	}
	struct portion portion = {d, .time_ns = record->time_ns, .weight_ns = period_ns};
	if (draft_admit(d, record, &portion.thread))
		g_array_append_val(portions, portion);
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
	resolver_forget_symbols(r->engine->resolver, r->id, id);
	return true;
}
