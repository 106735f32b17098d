/* Answers /metrics with the reply to the Status RPC, in Prometheus's text format. */
#include "proto/field.h"
#include "runtime/language.h"
#include "serve/route.h"

struct metric {
	const char *name; /* A name that ends in _total makes it a counter. */
	const char *field;
	const char *help;
};

static const struct metric daemon_metrics[] = {
	{"profd_enabled", "enabled", "1 unless enable_profiler is false."},
	{"profd_uptime_seconds", "uptime_s", "Time since profd started."},
	{"profd_cpu_seconds_total", "cpu_s", "CPU time of profd and its helper processes."},
	{"profd_resident_memory_bytes", "rss_bytes", "Resident memory of profd."},
	{"profd_bpf_memory_bytes", "bpf_bytes", "Kernel memory of profd's BPF maps."},
	{"profd_slot_duration_seconds", "slot_duration_s", "Length of a slot."},
	{"profd_disk_free_bytes", "free_bytes", "Room on the file system of the history."},
	{"profd_min_free_bytes", "min_free_bytes", "The room that min_free asks for."},
	{"profd_min_free_broken", "min_free_broken",
	 "1 while there is less, and no more history may be removed."},
	{"profd_min_free_removed_slots_total", "min_free_removed_slots",
	 "Slots that were removed to keep min_free."},
	{"profd_unwind_tables_evicted_total", "tables_evicted",
	 "Unwind tables dropped to stay within memory_limit."},
	{"profd_side_band_lost_total", "side_band_lost",
	 "Records of mappings and processes that were lost."},
	{"profd_mappings_dropped_total", "mappings_dropped",
	 "Times that a process's mappings were dropped, to be read again when needed."},
	{"profd_jit_names_missed_total", "jit_names_missed",
	 "Samples with a JIT frame whose name there was no room for."},
	{"profd_processes_refused_total", "processes_refused",
	 "Times that a pid, comm or exe target had no room for another process."},
	{"profd_bpf_table_full_total", "bpf_table_full",
	 "Times that BPF had no room for a process's mappings or its runtime."},
	{"profd_reads_stalled_total", "reads_stalled",
	 "Times that the file system of a program's file did not answer."},
	{"profd_reads_without_descriptor_total", "reads_without_descriptor",
	 "Times that no file descriptor was left to read a program's file."},
	{0},
};

static const struct metric target_metrics[] = {
	{"profd_samples_total", "samples", "Samples that were stored."},
	{"profd_samples_lost_total", "lost", "Samples that were lost."},
	{"profd_samples_truncated_total", "truncated", "Samples whose stack was cut short."},
	{"profd_frequency_hertz", "frequency", "Samples a second on each busy CPU."},
	{"profd_disk_bytes", "disk_bytes", "Size of the history."},
	{"profd_last_slot", "last_slot", "Number of the newest slot on disk."},
	{0},
};

static const struct metric push_metrics[] = {
	{"profd_fleet_last_push_age_seconds", "sent_ago_s",
	 "Time since the fleet push last finished a round without error."},
	{0},
};

static const struct metric push_target_metrics[] = {
	{"profd_fleet_lag_seconds", "lag_s", "Recorded time that is not sent yet."},
	{"profd_fleet_pending_slots", "pending_slots", "Slots that are not sent yet."},
	{"profd_fleet_missed_slots_total", "missed_slots",
	 "Slots that were removed before they were sent."},
	{0},
};

static const char *const states[] = {"recording", "waiting", "paused", "disabled", NULL};

static void put_family(GString *text, const char *name, const char *help)
{
	g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

/* Appends one series, or nothing if the value is unknown. `target` is NULL for a metric of the
 * daemon. A target's name needs no escaping: see base/text/target_name.h. */
static void put_value(GString *text, const char *name, const json_t *target, const json_t *value)
{
	if (!json_is_number(value) && !json_is_boolean(value))
		return;
	g_string_append(text, name);
	if (target)
		g_string_append_printf(text, "{target=\"%s\"}", field_text(target, "name"));
	g_string_append_printf(text, " %.15g\n",
			       json_is_true(value) ? 1 : json_number_value(value));
}

static void put_own(GString *text, const struct metric metrics[], const json_t *object)
{
	for (const struct metric *m = metrics; m->name; m++) {
		put_family(text, m->name, m->help);
		put_value(text, m->name, NULL, json_object_get(object, m->field));
	}
}

static void put_each(GString *text, const struct metric metrics[], const json_t *targets)
{
	for (const struct metric *m = metrics; m->name; m++) {
		put_family(text, m->name, m->help);
		size_t i;
		json_t *target;
		json_array_foreach(targets, i, target)
			put_value(text, m->name, target, json_object_get(target, m->field));
	}
}

static void put_unread(GString *text, const json_t *targets)
{
	for (const struct language *const *l = languages; *l; l++) {
		g_autofree char *name =
			g_strdup_printf("profd_samples_%s_total", (*l)->unread_counter);
		g_autofree char *help = g_strdup_printf(
			"Samples with a %s frame that could not be read.", (*l)->title);
		put_each(text, (struct metric[]){{name, (*l)->unread_counter, help}, {0}}, targets);
	}
}

static void put_states(GString *text, const json_t *targets)
{
	put_family(text, "profd_target_state", "1 for the state that the target is in.");
	size_t i;
	json_t *target;
	json_array_foreach(targets, i, target)
		for (const char *const *state = states; *state; state++)
			g_string_append_printf(
				text, "profd_target_state{target=\"%s\",state=\"%s\"} %d\n",
				field_text(target, "name"), *state,
				g_str_equal(field_text(target, "state"), *state));
}

int route_metrics(const struct request *request, GString *body, char **ret_error)
{
	json_auto_t *status = NULL;
	int r = upstream_status(request->upstream, NULL, &status, ret_error);
	if (r < 0)
		return r;

	put_family(body, "profd_build_info", "Always 1, with profd's version.");
	g_string_append_printf(body, "profd_build_info{version=\"%s\"} 1\n",
			       field_text(status, "version"));
	put_own(body, daemon_metrics, json_object_get(status, "daemon"));
	put_states(body, json_object_get(status, "targets"));
	put_each(body, target_metrics, json_object_get(status, "targets"));
	put_unread(body, json_object_get(status, "targets"));
	const json_t *fleet = json_object_get(status, "fleet");
	put_own(body, push_metrics, fleet);
	put_each(body, push_target_metrics, json_object_get(fleet, "targets"));
	return 0;
}
