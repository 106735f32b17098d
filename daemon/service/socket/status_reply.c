#include "service/socket/status_reply.h"

#include "base/clock.h"
#include "base/text/parse.h"
#include "proto/varlink.h"
#include "track/files/trouble.h"

static double seconds(uint64_t ns)
{
	return (double)ns / NSEC_PER_SEC;
}

static json_t *status_of_disk(struct writer *writer)
{
	struct history_room room = writer_room(writer);
	return json_pack("{s:I, s:I, s:b, s:I}", "free_bytes", (json_int_t)room.free_bytes,
			 "min_free_bytes", (json_int_t)room.wanted_bytes, "min_free_broken",
			 history_room_is_short(&room), "min_free_removed_slots",
			 (json_int_t)room.n_slots_removed);
}

static json_t *status_of_shortages(const struct resolver_totals *t)
{
	struct trouble_totals troubles = trouble_totals();
	return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I}", "mappings_dropped",
			 (json_int_t)t->n_mappings_dropped, "jit_names_missed",
			 (json_int_t)t->n_jit_names_missed, "processes_refused",
			 (json_int_t)t->n_members_refused, "bpf_table_full",
			 (json_int_t)t->n_bpf_table_full, "reads_stalled",
			 (json_int_t)troubles.n_stalled, "reads_without_descriptor",
			 (json_int_t)troubles.n_no_descriptors);
}

json_t *status_of_daemon(const struct daemon_parts *parts, const struct engine *engine,
			 uint64_t started_ns)
{
	struct engine_totals totals = engine_totals(engine);
	json_t *status = json_pack("{s:i, s:f, s:I, s:I, s:b, s:f, s:f, s:I, s:I}", "pid", getpid(),
				   "cpu_s", seconds(totals.usage.cpu_ns), "rss_bytes",
				   (json_int_t)totals.usage.rss_bytes, "bpf_bytes",
				   (json_int_t)totals.resolver.bpf_bytes, "enabled",
				   parts->settings->enabled, "slot_duration_s",
				   seconds(parts->settings->slot_duration_ns), "uptime_s",
				   seconds(clock_ns(CLOCK_MONOTONIC) - started_ns),
				   "tables_evicted", (json_int_t)totals.resolver.n_tables_evicted,
				   "side_band_lost", (json_int_t)totals.resolver.n_side_band_lost);
	json_object_update_new(status, status_of_shortages(&totals.resolver));
	json_object_update_new(status, status_of_disk(parts->writer));
	return status;
}

static void G_GNUC_PRINTF(2, 3) add_note(json_t *notes, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *note = g_strdup_vprintf(format, args);
	va_end(args);
	json_array_append_new(notes, json_text(note));
}

static uint64_t time_left_ns(const struct target *t)
{
	return t->expiry_ns - MIN(clock_ns(CLOCK_MONOTONIC), t->expiry_ns);
}

static bool goes_on_after_expiry(const struct target *t)
{
	json_auto_t *override = target_override(t);
	return json_object_get(override, OVERRIDE_AFTERWARDS);
}

static json_t *notes_of(const struct target *t, const struct ledger *ledger)
{
	json_t *notes = json_array();
	if (recording_problem(t->recording))
		add_note(notes, "%s", recording_problem(t->recording));
	unsigned n_refused = recording_count_cgroups(t->recording).n_refused;
	if (n_refused)
		add_note(notes,
			 "Matching cgroups that are left out: %u. A target follows up to %d, and "
			 "all targets %d.",
			 n_refused, MAX_MATCHES_OF_TARGET, MAX_MATCHES);
	if (ledger->error)
		add_note(notes, "Slots cannot be written, and their samples count as lost: %s.",
			 ledger->error == -ETIME ? "the disk does not keep up"
						 : g_strerror(-ledger->error));
	if (t->all->save_error)
		add_note(notes, "What profctl has changed will not outlast a restart: %s.",
			 g_strerror(-t->all->save_error));
	if (t->config.enabled && goes_on_after_expiry(t)) {
		g_autofree char *left =
			format_duration((time_left_ns(t) / NSEC_PER_SEC + 1) * NSEC_PER_SEC);
		add_note(notes, "It had no time limit: in %s it goes on with its earlier options.",
			 left);
	}
	const GPtrArray *slot_notes = recording_notes(t->recording);
	for (guint i = 0; i < slot_notes->len; i++)
		add_note(notes, "%s", (const char *)slot_notes->pdata[i]);
	return notes;
}

static json_t *slot_number(const struct history_extent *extent, uint64_t number)
{
	return extent->has_slots ? json_integer((json_int_t)number) : json_null();
}

json_t *status_of_target(const struct target *t)
{
	static const char *const states[] = {[STATE_RECORDING] = "recording",
					     [STATE_WAITING] = "waiting",
					     [STATE_PAUSED] = "paused",
					     [STATE_DISABLED] = "disabled"};
	struct ledger ledger = writer_ledger(t->all->parts->writer, t->name);
	const struct history_extent *extent = &ledger.extent;
	json_t *threads = json_array();
	for (char **thread = t->config.threads; thread && *thread; thread++)
		json_array_append_new(threads, json_text(*thread));
	bool ends = t->config.enabled && t->config.until_ns && !goes_on_after_expiry(t);

	json_t *status = json_pack(
		"{s:s, s:s, s:o, s:o, s:I, s:I, s:I, s:I, s:o, s:i, s:s, s:o, s:o, s:o, s:b}",
		"name", t->name, "state", states[recording_state(t->recording)], "first_slot",
		slot_number(extent, extent->first_slot), "last_slot",
		slot_number(extent, extent->last_slot), "samples", (json_int_t)ledger.n_samples,
		"lost", (json_int_t)ledger.n_lost, "truncated", (json_int_t)ledger.n_truncated,
		"disk_bytes", (json_int_t)extent->disk_bytes, "selector",
		selector_json(&t->config.selector), "frequency", t->config.frequency_hz, "unwind",
		unwind_mode_names[t->config.unwind], "threads", threads, "remaining_s",
		ends ? json_real(seconds(time_left_ns(t))) : json_null(), "notes",
		notes_of(t, &ledger), "wall", t->config.wall);
	struct cgroup_set_counts counts = recording_count_cgroups(t->recording);
	json_object_set_new(status, "cgroups_matched", json_integer(counts.n_cgroups));
	json_object_set_new(status, "cgroups_refused", json_integer(counts.n_refused));
	for (size_t i = 0; languages[i]; i++)
		json_object_set_new(status, languages[i]->unread_counter,
				    json_integer((json_int_t)ledger.n_unread[i]));
	return status;
}
