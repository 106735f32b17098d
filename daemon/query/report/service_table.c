#include "query/report/service_table.h"

#include "query/report/cells.h"
#include "query/vitals/marks.h"

/* Without --limit, text has this many rows, and then those over the limit or with grave events. */
#define USUAL_ROWS 20
#define USUAL_LIMIT_PERCENT 2

/* Text hides a column whose cells are all empty. */
static const struct column columns[] = {
	{"on_host", "Host", COLUMN_TEXT, FOR_PEOPLE},
	{"name", "Service", COLUMN_TEXT, FOR_PEOPLE},
	{"instance", "Container", COLUMN_TEXT, FOR_PEOPLE},
	{"service", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"target", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"hosts", "Hosts", COLUMN_COUNT, FOR_ALL},
	{"cpu_percent", "CPU", COLUMN_PERCENT, FOR_ALL},
	{"cpu_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"rss_bytes", NULL, COLUMN_BYTES, FOR_PROGRAMS},
	{"peak_rss_bytes", "Memory", COLUMN_BYTES, FOR_ALL},
	{"throttled_percent", "Throttled", COLUMN_PERCENT, FOR_ALL},
	{"cpu_pressure_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"memory_pressure_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"io_pressure_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"pressure", "Pressure", COLUMN_COUNT, FOR_PEOPLE},
	{"disk_read_bytes", NULL, COLUMN_BYTES, FOR_PROGRAMS},
	{"disk_written_bytes", NULL, COLUMN_BYTES, FOR_PROGRAMS},
	{"disk_rate", "Disk/s", COLUMN_BYTES, FOR_PEOPLE},
	{"runnable_percent", "Runnable", COLUMN_PERCENT, FOR_ALL},
	{"blocked_percent", "Blocked", COLUMN_PERCENT, FOR_ALL},
	{"containers", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"container", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"image", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"pod", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"namespace", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"starts", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"exits", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"deploys", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"oom_kills", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"signals", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"failures", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"incidents", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"events", "Events", COLUMN_TEXT, FOR_PEOPLE},
	{"host", NULL, COLUMN_TEXT, FOR_PROGRAMS},
};

static const char *const amount_keys[N_AMOUNTS] = {
	[AMOUNT_THROTTLED] = "throttled_percent",
	[AMOUNT_CPU_PRESSURE] = "cpu_pressure_percent",
	[AMOUNT_MEMORY_PRESSURE] = "memory_pressure_percent",
	[AMOUNT_IO_PRESSURE] = "io_pressure_percent",
	[AMOUNT_DISK_READ] = "disk_read_bytes",
	[AMOUNT_DISK_WRITTEN] = "disk_written_bytes",
};

static const char *const event_keys[N_EVENT_KINDS] = {
	[KIND_START] = "starts",       [KIND_EXIT] = "exits",     [KIND_DEPLOY] = "deploys",
	[KIND_OOM_KILL] = "oom_kills", [KIND_SIGNAL] = "signals", [KIND_UNIT_FAILED] = "failures",
	[KIND_INCIDENT] = "incidents",
};

static struct service_row *row_at(GArray *rows, guint index)
{
	return &g_array_index(rows, struct service_row, index);
}

/* Returns the percentage of the time that the measure counts. */
static double load_of(const struct service_row *row, enum measure measure)
{
	const struct usage *u = &row->usage;
	return measure_counts(measure, SAMPLE_CPU) *
		       marks_percent(u, AMOUNT_CPU, row->duration_ns) +
	       measure_counts(measure, SAMPLE_WAIT) *
		       (marks_percent(u, AMOUNT_RUNNABLE, row->duration_ns) +
			marks_percent(u, AMOUNT_BLOCKED, row->duration_ns));
}

static int compare_rows(const void *left, const void *right, void *measure)
{
	const struct service_row *a = left, *b = right;
	double of_a = load_of(a, *(enum measure *)measure);
	double of_b = load_of(b, *(enum measure *)measure);
	return (of_a < of_b) - (of_a > of_b)
		       ?: g_strcmp0(a->service, b->service)
		       ?: g_strcmp0(a->container, b->container)
		       ?: g_strcmp0(a->host, b->host);
}

static void set_count(json_t *cells, const char *key, uint64_t n)
{
	json_object_set_new(cells, key, json_integer((json_int_t)MIN(n, INT64_MAX)));
}

static void set_percent(json_t *cells, const char *key, const struct service_row *row,
			enum amount amount)
{
	json_object_set_new(cells, key,
			    json_real(marks_percent(&row->usage, amount, row->duration_ns)));
}

static json_t *cells_of(const struct service_row *row)
{
	const struct usage *u = &row->usage;
	json_t *cells = json_pack("{ss* ss* ss* ss* ss* ss* ss* sf}", "host", row->host, "target",
				  row->target, "service", row->service, "container", row->container,
				  "image", row->image, "pod", row->pod, "namespace", row->namespace,
				  "cpu_s", (double)u->amounts[AMOUNT_CPU] / 1e9);
	set_percent(cells, "cpu_percent", row, AMOUNT_CPU);
	set_count(cells, "samples", u->amounts[AMOUNT_SAMPLES]);
	set_count(cells, "containers", row->n_containers);
	if (row->n_hosts)
		set_count(cells, "hosts", row->n_hosts);
	if (u->rss_state == LEVEL_KNOWN)
		set_count(cells, "rss_bytes", u->rss_bytes);
	if (u->has_peak_rss)
		set_count(cells, "peak_rss_bytes", u->peak_rss_bytes);
	if (row->has_waits) {
		set_percent(cells, "runnable_percent", row, AMOUNT_RUNNABLE);
		set_percent(cells, "blocked_percent", row, AMOUNT_BLOCKED);
	}
	for (int a = FIRST_VITAL; a < N_AMOUNTS; a++) {
		if (amount_keys[a] && usage_has(u, a) && a >= AMOUNT_DISK_READ)
			set_count(cells, amount_keys[a], u->amounts[a]);
		else if (amount_keys[a] && usage_has(u, a))
			set_percent(cells, amount_keys[a], row, a);
	}
	for (int kind = 0; kind < N_EVENT_KINDS && row->service; kind++)
		if (event_keys[kind])
			set_count(cells, event_keys[kind], u->n_events[kind]);
	return cells;
}

static void adapt_for_people(json_t *cells, const struct service_row *row, const struct filter *f,
			     bool has_hosts)
{
	const struct usage *u = &row->usage;
	cells_printf(cells, "name", "%s", row->service ?: "(not recorded)");
	if (has_hosts && row->host)
		cells_printf(cells, "on_host", "%s", row->host);
	if (f->by == SPLIT_CONTAINER && row->container)
		cells_printf(cells, "instance", "%s", row->container);
	if (marks_percent(u, AMOUNT_THROTTLED, row->duration_ns) < MARKS_MIN_THROTTLED_PERCENT)
		json_object_del(cells, "throttled_percent");
	if (!measure_counts(f->measure, SAMPLE_WAIT)) {
		json_object_del(cells, "runnable_percent");
		json_object_del(cells, "blocked_percent");
	}
	double disk_rate = marks_disk_rate(u, row->duration_ns);
	if (disk_rate >= MARKS_MIN_DISK_BYTES_PER_S)
		set_count(cells, "disk_rate", (uint64_t)MIN(disk_rate, 0x1p62));
	cells_printf(cells, "pressure", "%s", marks_pressure(u, row->duration_ns).text);
	cells_printf(cells, "events", "%s", marks_event_counts(u).text);
}

int service_table_write(const struct query *q, GArray *rows)
{
	const struct filter *f = &q->request->filter;
	double limit, total = 0, hidden = 0;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &limit);
	if (r < 0)
		return r;
	g_array_sort_with_data(rows, compare_rows, (void *)&f->measure);
	bool has_hosts = false, is_usual = !request_option(q->request, "limit");
	for (guint i = 0; i < rows->len; i++) {
		total += load_of(row_at(rows, i), f->measure);
		has_hosts |= g_strcmp0(row_at(rows, i)->host, row_at(rows, 0)->host) != 0;
	}

	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	uint64_t n_hidden = 0;
	for (guint i = 0; i < rows->len; i++) {
		const struct service_row *row = row_at(rows, i);
		double load = load_of(row, f->measure);
		bool is_grave = marks_has_grave_events(&row->usage);
		if (100 * load < limit * total && !(is_usual && (i < USUAL_ROWS || is_grave))) {
			n_hidden++;
			hidden += load;
			continue;
		}
		json_t *cells = cells_of(row);
		if (request_is_text(q->request))
			adapt_for_people(cells, row, f, has_hosts);
		reply_row(q->reply, is_grave ? STYLE_YELLOW : STYLE_PLAIN, cells);
	}
	if (n_hidden)
		reply_remark(
			q->reply, "%s of a core in %s under %g%% of all; --limit 0 shows them",
			wording_level(hidden).text,
			wording_count(n_hidden, f->by == SPLIT_CONTAINER ? "row" : "service").text,
			limit);
	return 0;
}
