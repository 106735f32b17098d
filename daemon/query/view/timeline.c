/* The `timeline` view has a row for each slot or each step of time, with its vitals, its events,
 * and a bar for its CPU time or for the kind of time that --measure selects. */
#include "query/reply/wording.h"
#include "query/view/timeline_rows.h"

enum column_index {
	HOST,
	SLOT,
	START,
	DURATION,
	ACTIVE,
	CPU,
	SAMPLES,
	LOST,
	RUNNABLE,
	BLOCKED,
	LAST_SLOT,
	PEAK_CPU,
	RSS,
	PEAK_RSS,
	VITALS, /* One for each, in the order of enum amount. */
	TARGET = VITALS + N_AMOUNTS - FIRST_VITAL,
	SERVICE,
	CONTAINER,
	SERVICE_CPU,
	EVENTS,
	BAR,
	NOTES,
	N_COLUMNS,
};

static const struct column columns[N_COLUMNS] = {
	{"host", "Host", COLUMN_TEXT, FOR_ALL},
	{"slot", "Slot", COLUMN_COUNT, FOR_ALL},
	{"start", "Time", COLUMN_TIME, FOR_ALL},
	{"duration_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"active_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"cpu_percent", "CPU", COLUMN_PERCENT, FOR_ALL},
	{"samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"lost", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"runnable_percent", "Runnable", COLUMN_PERCENT, FOR_ALL},
	{"blocked_percent", "Blocked", COLUMN_PERCENT, FOR_ALL},
	{"last_slot", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"peak_cpu_percent", "Peak", COLUMN_PERCENT, FOR_ALL},
	{"rss_bytes", "Memory", COLUMN_BYTES, FOR_ALL},
	{"peak_rss_bytes", "Memory", COLUMN_BYTES, FOR_ALL},
	{"throttled_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"cpu_pressure_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"memory_pressure_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"io_pressure_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"stolen_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"disk_read_bytes", NULL, COLUMN_BYTES, FOR_PROGRAMS},
	{"disk_written_bytes", NULL, COLUMN_BYTES, FOR_PROGRAMS},
	{"target", "Target", COLUMN_TEXT, FOR_ALL},
	{"service", "Busiest", COLUMN_TEXT, FOR_ALL},
	{"container", "Container", COLUMN_TEXT, FOR_ALL},
	{"service_cpu_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"events", NULL, COLUMN_LIST, FOR_PROGRAMS},
	{"bar", NULL, COLUMN_BAR, FOR_PEOPLE},
	{"vitals", NULL, COLUMN_TEXT, FOR_PEOPLE},
};

static bool has_column(const struct query *q, const struct profile *p, const struct timeline *t,
		       enum column_index column)
{
	bool is_text = request_is_text(q->request), has_steps = t->step_ns != STEP_SLOT;
	switch (column) {
	case HOST:
		return p->hosts->len > 1;
	case SLOT:
		return !is_text || !has_steps;
	case RUNNABLE:
	case BLOCKED:
		return p->n_slots_with_waits;
	case LAST_SLOT:
	case PEAK_CPU:
	case PEAK_RSS:
		return has_steps;
	case RSS:
		return !is_text || !has_steps;
	case TARGET:
		return !is_text || sources_count_targets(q->sources, false) > 1;
	case SERVICE:
		return true;
	case CONTAINER:
		return q->request->filter.by == SPLIT_CONTAINER;
	default:
		return !is_text || column < VITALS || column >= BAR;
	}
}

static enum style heat(double percent)
{
	return percent > 90   ? STYLE_BRIGHT_RED
	       : percent > 80 ? STYLE_MAGENTA
	       : percent > 70 ? STYLE_YELLOW
	       : percent > 60 ? STYLE_BRIGHT
	       : percent < 10 ? STYLE_GREEN
			      : STYLE_PLAIN;
}

static struct packed_cell number(uint64_t n)
{
	return (struct packed_cell){(int64_t)n};
}

static struct packed_cell text(const char *string)
{
	return string ? (struct packed_cell){.text = string} : PACKED_NO_TEXT;
}

static struct packed_cell share(const struct timeline_row *row, enum amount amount)
{
	return number(sums_rate(row->usage.amounts[amount], row->duration_ns));
}

/* What is idle is not measured, so it has 0 of each vital that the range has elsewhere. */
static struct packed_cell vital(const struct timeline *t, const struct timeline_row *row,
				enum amount amount)
{
	bool is_idle = row->active_ns && !row->usage.amounts[AMOUNT_CPU];
	if (!usage_has(&row->usage, amount) && !(is_idle && (t->measured >> amount & 1)))
		return PACKED_NO_NUMBER;
	return amount >= AMOUNT_DISK_READ ? number(row->usage.amounts[amount]) : share(row, amount);
}

static void make_cells(const struct profile *p, const struct timeline *t,
		       const struct timeline_row *row, struct packed_cell cells[N_COLUMNS])
{
	const struct usage *u = &row->usage;
	bool has_rss = u->rss_state == LEVEL_KNOWN || (u->rss_state == LEVEL_ENDED && t->has_rss);
	cells[HOST] = text(row->host);
	cells[SLOT] = number(row->first_slot);
	cells[START] = number((uint64_t)row->start_ns);
	cells[DURATION] = number(row->duration_ns);
	cells[ACTIVE] = number(row->active_ns);
	cells[CPU] = share(row, AMOUNT_CPU);
	cells[SAMPLES] = number(u->amounts[AMOUNT_SAMPLES]);
	cells[LOST] = number(row->n_lost);
	cells[RUNNABLE] = row->has_waits ? share(row, AMOUNT_RUNNABLE) : PACKED_NO_NUMBER;
	cells[BLOCKED] = row->has_waits ? share(row, AMOUNT_BLOCKED) : PACKED_NO_NUMBER;
	cells[LAST_SLOT] = number(row->last_slot);
	cells[PEAK_CPU] = number(u->peak_cpu);
	cells[RSS] = has_rss ? number(u->rss_bytes) : PACKED_NO_NUMBER;
	cells[PEAK_RSS] = has_rss || u->has_peak_rss ? number(u->peak_rss_bytes) : PACKED_NO_NUMBER;
	for (int a = FIRST_VITAL; a < N_AMOUNTS; a++)
		cells[VITALS + a - FIRST_VITAL] = vital(t, row, a);
	cells[TARGET] = text(source_target(row->source));
	cells[SERVICE] = text(row->service);
	cells[CONTAINER] = text(row->container);
	cells[SERVICE_CPU] = row->service ? number(sums_rate(row->service_cpu_ns, row->duration_ns))
					  : PACKED_NO_NUMBER;
	cells[EVENTS] = (struct packed_cell){.text = row->events};
	uint64_t of_waits = (uint64_t)cells[RUNNABLE].number + (uint64_t)cells[BLOCKED].number;
	cells[BAR] = number((measure_counts(p->measure, SAMPLE_CPU) ? cells[CPU].number : 0) +
			    (measure_counts(p->measure, SAMPLE_WAIT) ? of_waits : 0));
	cells[BAR].text = row->label;
	cells[NOTES] = text(row->vitals);
}

static void write_rows(const struct query *q, const struct profile *p, const struct timeline *t)
{
	struct column shown[N_COLUMNS];
	enum column_index indexes[N_COLUMNS];
	size_t n_shown = 0;
	for (enum column_index c = 0; c < N_COLUMNS; c++) {
		if (!has_column(q, p, t, c))
			continue;
		shown[n_shown] = columns[c];
		if (c == SERVICE && periods_are_split(&q->request->filter))
			shown[n_shown].title = "Service";
		indexes[n_shown++] = c;
	}
	reply_table(q->reply, shown, n_shown);

	bool is_text = request_is_text(q->request);
	/* The column stays, empty, so that a followed timeline has the same table in each answer.
	 */
	bool hides_service =
		is_text && !t->has_several_services && q->request->filter.by != SPLIT_SERVICE;
	for (guint i = 0; i < t->rows->len; i++) {
		const struct timeline_row *row = &g_array_index(t->rows, struct timeline_row, i);
		if (row->gap)
			reply_remark(q->reply, "-- %s --", row->gap);
		if (row->events && is_text)
			reply_remark(q->reply, "-- %s --", row->events);
		struct packed_cell cells[N_COLUMNS];
		make_cells(p, t, row, cells);
		if (hides_service)
			cells[SERVICE] = PACKED_NO_TEXT;
		double percent = (double)MAX(cells[CPU].number, cells[PEAK_CPU].number) / 100;
		for (size_t n = 0; n < n_shown; n++)
			cells[n] = cells[indexes[n]];
		reply_packed_row(q->reply, row->active_ns ? heat(percent) : STYLE_DIM, cells);
	}
}

int view_timeline(const struct query *q, struct profile **ret)
{
	auto_free(timeline) t = NULL;
	int r = timeline_collect(q, &t, ret) ?: view_check_waits(q, *ret, "range");
	if (r < 0)
		return r;
	write_rows(q, *ret, t);
	if (t->step_ns != STEP_SLOT && !request_option(q->request, "step"))
		reply_remark(
			q->reply,
			"A row is %s, and Peak is its busiest slot. --step sets another length.",
			wording_duration((double)t->step_ns).text);
	return 0;
}
