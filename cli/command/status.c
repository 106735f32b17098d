#include "cli/command/status.h"

#include <inttypes.h>

#include "base/text/parse.h"
#include "cli/ask/client.h"
#include "cli/show/destination.h"
#include "cli/show/page.h"
#include "cli/terminal/duration.h"
#include "proto/field.h"

static const struct page_column columns[] = {
	{"name", "Target", "text", NULL},
	{"state", "State", "text", NULL},
	{"slots", "Slots", "count", "people"},
	{"first_slot", NULL, "count", "programs"},
	{"last_slot", NULL, "count", "programs"},
	{"samples", "Samples", "count", NULL},
	{"lost", "Lost", "count", NULL},
	{"truncated", "Cut", "count", NULL},
	{"disk", "Disk", "count", "people"},
	{"disk_bytes", NULL, "count", "programs"},
	{"frequency", "Hz", "count", NULL},
	{"records", "Records", "text", "people"},
	{0},
};

char *status_describe_slots(const json_t *target)
{
	int64_t first = field_integer(target, "first_slot"),
		last = field_integer(target, "last_slot");
	if (!json_is_integer(json_object_get(target, "last_slot")))
		return g_strdup("");
	return g_strdup_printf(first == last ? "%" PRId64 : "%" PRId64 "-%" PRId64, first, last);
}

char *status_describe_options(const json_t *target)
{
	GString *text = g_string_new(NULL);
	if (json_is_true(json_object_get(target, "wall")))
		g_string_append(text, ", with waiting time");
	if (g_str_equal(field_text(target, "unwind"), "fp"))
		g_string_append(text, ", by frame pointers");
	size_t i;
	json_t *thread;
	json_array_foreach(json_object_get(target, "threads"), i, thread)
		g_string_append_printf(text, "%s %s", i ? "" : ", only threads",
				       json_string_value(thread) ?: "");
	if (json_is_number(json_object_get(target, "remaining_s"))) {
		g_autofree char *remaining = duration_describe(field_number(target, "remaining_s"));
		g_string_append_printf(text, ", for %s more", remaining);
	}
	return g_string_free(g_string_erase(text, 0, text->len ? 2 : 0), FALSE);
}

static void put_disk(struct page *page, const json_t *daemon)
{
	g_autofree char *room = format_rough_size(field_integer(daemon, "free_bytes"));
	g_autofree char *wanted = format_rough_size(field_integer(daemon, "min_free_bytes"));
	if (json_is_true(json_object_get(daemon, "min_free_broken")))
		page_remark(page, "yellow",
			    "min_free is broken: the disk has %s free, not %s. The history is not "
			    "cut below retention.min_size.",
			    room, wanted);
	if (field_integer(daemon, "min_free_removed_slots"))
		page_remark(page, "yellow", "Old slots removed to keep min_free: %" PRId64 ".",
			    field_integer(daemon, "min_free_removed_slots"));
}

static void put_shortages(struct page *page, const json_t *daemon)
{
	static const struct {
		const char *field, *style, *what, *outcome;
	} shortages[] = {
		{"tables_evicted", "yellow", "Unwind tables dropped for lack of memory",
		 "Raise memory_limit."},
		{"side_band_lost", "yellow", "Events about processes lost",
		 "Some frames may have no name."},
		{"mappings_dropped", NULL, "Lists of mappings dropped for lack of memory",
		 "They are read again when needed."},
		{"jit_names_missed", "yellow", "Samples whose JIT names did not fit in memory",
		 "Raise memory_limit."},
		{"processes_refused", "yellow", "Times that a target had no room for a process",
		 "Select so many by unit or cgroup."},
		{"bpf_table_full", "yellow", "Times that a BPF table had no room for a process",
		 "Its stacks then cost more, and lack an interpreter's frames."},
		{"reads_stalled", "yellow", "Times that a file system did not answer",
		 "The log names the files."},
		{"reads_without_descriptor", "yellow", "Times that no file descriptor was left",
		 "Raise LimitNOFILE."},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(shortages); i++)
		if (field_integer(daemon, shortages[i].field))
			page_remark(page, shortages[i].style, "%s: %" PRId64 ". %s",
				    shortages[i].what, field_integer(daemon, shortages[i].field),
				    shortages[i].outcome);
}

static void put_daemon(struct page *page, const json_t *status)
{
	const json_t *daemon = json_object_get(status, "daemon");
	double cpu_s = field_number(daemon, "cpu_s"), uptime_s = field_number(daemon, "uptime_s");
	g_autofree char *uptime = duration_describe(uptime_s);
	g_autofree char *rss = format_rough_size(field_integer(daemon, "rss_bytes"));
	g_autofree char *bpf = format_rough_size(field_integer(daemon, "bpf_bytes"));
	page_remark(page, NULL, "profd %s, pid %" PRId64 ", up %s, with slots of %gs.",
		    field_text(status, "version"), field_integer(daemon, "pid"), uptime,
		    field_number(daemon, "slot_duration_s"));
	page_remark(page, NULL, "Cost: %.1fs of CPU (%.2f%% of a core), %s of memory, %s in BPF.",
		    cpu_s, uptime_s > 0 ? 100 * cpu_s / uptime_s : 0, rss, bpf);

	if (json_is_false(json_object_get(daemon, "enabled")))
		page_remark(page, "yellow",
			    "Nothing is recorded: enable_profiler is false in profd.yaml.");
	put_disk(page, daemon);
	put_shortages(page, daemon);
	if (!g_str_equal(field_text(status, "version"), PROFD_VERSION))
		page_remark(page, "yellow", "This profctl is %s. After an upgrade, restart profd.",
			    PROFD_VERSION);
	page_remark(page, NULL, "%s", "");
}

static void put_target(struct page *page, json_t *target)
{
	const json_t *selector = json_object_get(target, "selector");
	g_autofree char *slots = status_describe_slots(target);
	g_autofree char *disk = format_rough_size(field_integer(target, "disk_bytes"));
	json_t *cells = json_pack("{ss ss ss++}", "slots", slots, "disk", disk, "records",
				  field_text(selector, "kind"), " ", field_text(selector, "value"));
	json_object_update(cells, target);

	const char *state = field_text(target, "state");
	page_row(page,
		 g_str_equal(state, "recording")  ? NULL
		 : g_str_equal(state, "disabled") ? "dim"
						  : "yellow",
		 cells);
}

static void put_notes(struct page *page, const json_t *target)
{
	const char *name = field_text(target, "name");
	g_autofree char *options = status_describe_options(target);
	if (*options && !g_str_equal(field_text(target, "state"), "disabled"))
		page_remark(page, NULL, "%s: %s.", name, options);
	size_t i;
	json_t *note;
	json_array_foreach(json_object_get(target, "notes"), i, note)
		page_remark(page, "yellow", "%s: %s", name, json_string_value(note) ?: "");
}

static void put_fleet(struct page *page, const json_t *fleet)
{
	if (!json_is_object(fleet))
		return;
	double lag_s = 0;
	size_t i;
	json_t *target;
	json_array_foreach(json_object_get(fleet, "targets"), i, target)
		lag_s = MAX(lag_s, field_number(target, "lag_s"));
	g_autofree char *lag = duration_describe(lag_s);
	g_autofree char *ago = duration_describe(field_number(fleet, "sent_ago_s"));
	page_remark(page, NULL, "%s", "");
	if (json_is_number(json_object_get(fleet, "sent_ago_s")))
		page_remark(page, NULL, "Fleet: a lag of %s; the last push was %s ago.", lag, ago);
	else
		page_remark(page, "yellow",
			    "Fleet: a lag of %s; nothing was pushed yet. See profd-fleet.service.",
			    lag);
	if (*field_text(fleet, "error"))
		page_remark(page, "yellow", "The push fails: %s", field_text(fleet, "error"));
	json_array_foreach(json_object_get(fleet, "targets"), i, target) {
		if (field_integer(target, "missed_slots"))
			page_remark(page, "yellow",
				    "%s: slots that were gone before they could be pushed: %" PRId64
				    ".",
				    field_text(target, "name"),
				    field_integer(target, "missed_slots"));
	}
}

static int put_status(const struct arguments *a, const json_t *status, struct destination *d,
		      char **ret_error)
{
	if (format_is(d->format, "json")) {
		g_autofree char *text = json_dumps(status, JSON_INDENT(2) | JSON_ENSURE_ASCII |
								   JSON_REAL_PRECISION(15));
		g_string_append_printf(d->out->text, "%s\n", text);
		return 0;
	}

	auto_free(page) page = page_new(a, d->format, PAGE_ONCE, d->out);
	put_daemon(page, status);
	page_table(page, columns);
	json_t *targets = json_object_get(status, "targets"), *target;
	size_t i;
	json_array_foreach(targets, i, target)
		put_target(page, target);
	json_array_foreach(targets, i, target)
		put_notes(page, target);
	if (!json_array_size(targets))
		page_remark(page, NULL,
			    "There are no targets. Start one with profctl enable NAME.");
	put_fleet(page, json_object_get(status, "fleet"));
	return page_finish(page, ret_error);
}

int status_run(const struct arguments *a, char **ret_error)
{
	auto_free(destination) d = NULL;
	json_auto_t *status = NULL;
	int r;
	if ((r = destination_open(a, &d, ret_error)) < 0 ||
	    (r = client_call(client_socket(a), "Status", json_pack("{ss*}", "name", a->name),
			     &status, ret_error)) < 0 ||
	    (r = put_status(a, status, d, ret_error)) < 0)
		return r;
	return destination_finish(d, NULL, ret_error);
}
