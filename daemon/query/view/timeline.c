/* The `timeline` view has a row for each slot, with a bar for its CPU time or for the kind of time
 * that --measure selects. */
#include <inttypes.h>
#include <math.h>

#include "query/reply/wording.h"
#include "query/report/view.h"

static const struct column columns[] = {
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
	{"bar", NULL, COLUMN_BAR, FOR_PEOPLE},
};

/* Returns true for the "Runnable" and "Blocked" columns. */
static bool is_of_waits(size_t column)
{
	return column + 3 == G_N_ELEMENTS(columns) || column + 2 == G_N_ELEMENTS(columns);
}

static bool has_column(const struct profile *p, size_t column)
{
	return column == 0 ? p->hosts->len > 1 : !is_of_waits(column) || p->n_slots_with_waits;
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

static const char *describe_slot(const struct slot_summary *s)
{
	const char *state = "";
	if (s->paused_ns)
		state = s->active_ns ? "partly paused" : "paused";
	else if (!s->active_ns)
		state = "waiting";
	uint64_t n_lost = slot_summary_lost(s);
	if (!n_lost)
		return state;
	g_autofree char *text =
		g_strdup_printf("%s%s%" PRIu64 " lost", state, *state ? ", " : "", n_lost);
	return g_intern_string(text);
}

static int64_t hundredths_of(const struct slot_summary *s, uint64_t time_ns)
{
	return s->duration_ns ? llround(1e4 * (double)time_ns / (double)s->duration_ns) : 0;
}

/* Sends a slot that recorded no waits as an ordinary row. Its two wait cells must be empty, which a
 * packed row cannot express. */
static void send_without_waits(struct reply *reply, enum style style,
			       const struct packed_cell cells[])
{
	json_t *row = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		const struct packed_cell *c = &cells[i];
		enum column_type type = columns[i].type;
		double real = (double)c->number / (type == COLUMN_SECONDS ? 1e9 : 100);
		if (!is_of_waits(i))
			json_object_set_new(row, columns[i].key,
					    type == COLUMN_TEXT  ? json_string(c->text)
					    : type == COLUMN_BAR ? json_pack("{sf ss}", "percent",
									     real, "label", c->text)
					    : type == COLUMN_COUNT || type == COLUMN_TIME
						    ? json_integer(c->number)
						    : json_real(real));
	}
	reply_row(reply, style, row);
}

static void add_row(const struct query *q, const struct profile *p, const struct profile_slot *slot)
{
	/* The kernel's count is exact, but only samples can be filtered. */
	const struct slot_summary *s = &slot->summary;
	struct filter filter = q->request->filter;
	filter.measure = MEASURE_CPU;
	bool is_filtered = filter_drops_samples(&filter);
	uint64_t state_ns[N_THREAD_STATES] = {s->cpu_ns, s->runnable_ns, s->blocked_ns};
	for (int i = 0; i < N_THREAD_STATES && is_filtered; i++)
		state_ns[i] = slot->state_ns[i] / slot_summary_weight(s);
	int64_t cpu = hundredths_of(s, state_ns[THREAD_RUNNING]);
	int64_t runnable = hundredths_of(s, state_ns[THREAD_RUNNABLE]);
	int64_t blocked = hundredths_of(s, state_ns[THREAD_BLOCKED]);
	int64_t bar = (measure_counts(p->measure, SAMPLE_CPU) ? cpu : 0) +
		      (measure_counts(p->measure, SAMPLE_WAIT) ? runnable + blocked : 0);
	struct packed_cell cells[G_N_ELEMENTS(columns)] = {
		{.text = slot->host},
		{.number = (int64_t)s->number},
		{.number = s->start_wall_ns},
		{.number = (int64_t)s->duration_ns},
		{.number = (int64_t)s->active_ns},
		{.number = cpu},
		{.number = (int64_t)(is_filtered ? slot->n_samples : s->n_samples)},
		{.number = (int64_t)slot_summary_lost(s)},
		{.number = runnable},
		{.number = blocked},
		{.number = bar, .text = describe_slot(s)},
	};
	enum style style = s->active_ns ? heat((double)cpu / 100) : STYLE_DIM;
	if (p->n_slots_with_waits && !s->wait_period_ns) {
		send_without_waits(q->reply, style, cells);
		return;
	}
	size_t n = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (has_column(p, i))
			cells[n++] = cells[i];
	reply_packed_row(q->reply, style, cells);
}

static void remark_on_gap(struct reply *reply, const struct slot_summary *before,
			  const struct slot_summary *after)
{
	double gap_ns = (double)after->start_wall_ns - (double)before->start_wall_ns -
			(double)before->duration_ns;
	double tolerance_ns = (double)MAX(before->duration_ns, after->duration_ns) / 2;
	if (after->number > before->number + 1)
		reply_remark(reply, "-- gap: %s missing --",
			     wording_count(after->number - before->number - 1, "slot").text);
	else if (gap_ns > tolerance_ns)
		reply_remark(reply, "-- gap: %s not recorded --", wording_duration(gap_ns).text);
	else if (gap_ns < -tolerance_ns)
		reply_remark(reply, "-- the clock was set back by %s --",
			     wording_duration(-gap_ns).text);
}

/* Reports a gap before the first slot of this answer. A client that follows the timeline has
 * already shown the preceding slot, from an earlier answer. */
static void remark_on_first_gap(const struct query *q, const struct profile *p)
{
	const struct range *range = &q->request->range;
	if (range->kind != RANGE_AFTER || !p->slots->len || p->first_slot < range->first_slot)
		return;
	const struct source *source = q->sources->pdata[0];
	struct slot_summary before = {.number = range->first_slot - 1};
	bool is_known = source_find_summary(source, before.number, &before) == 0;
	if (is_known || p->first_slot > range->first_slot)
		remark_on_gap(q->reply, &before, &profile_slot(p, 0)->summary);
}

static int compare_starts(const void *left, const void *right)
{
	int64_t a = (*(struct profile_slot *const *)left)->summary.start_wall_ns;
	int64_t b = (*(struct profile_slot *const *)right)->summary.start_wall_ns;
	return (a > b) - (a < b);
}

int view_timeline(const struct query *q, const struct profile *p)
{
	if (q->merged)
		return view_fleet_timeline(q, p);

	g_autoptr(GPtrArray) slots = g_ptr_array_sized_new(p->slots->len);
	for (guint i = 0; i < p->slots->len; i++)
		g_ptr_array_add(slots, profile_slot(p, i));
	/* Each source has its own slot numbers and boundaries, so the slots of several sources are
	 * interleaved by start time. */
	bool is_merge = q->sources->len > 1;
	if (is_merge)
		g_ptr_array_sort(slots, compare_starts);

	struct column shown[G_N_ELEMENTS(columns)];
	size_t n_shown = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (has_column(p, i))
			shown[n_shown++] = columns[i];
	reply_table(q->reply, shown, n_shown);
	remark_on_first_gap(q, p);
	for (guint i = 0; i < slots->len; i++) {
		const struct profile_slot *slot = slots->pdata[i];
		if (i && !is_merge)
			remark_on_gap(q->reply, &profile_slot(p, i - 1)->summary, &slot->summary);
		add_row(q, p, slot);
	}
	return 0;
}
