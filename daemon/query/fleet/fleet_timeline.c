/* The `timeline --fleet` view has a row for each time step, with the mean over the hosts. --by
 * host,
 * --by service and --by container give a row for each step and each of those. */
#include "query/costs/comparison.h"
#include "query/fleet/fleet_usage.h"
#include "query/report/cells.h"
#include "query/vitals/marks.h"

/* The first is shown only with --by host. Text hides a column whose cells are all empty. */
static const struct column columns[] = {
	{"host", "Host", COLUMN_TEXT, FOR_ALL},
	{"slot", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"start", "Time", COLUMN_TIME, FOR_ALL},
	{"duration_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"active_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"hosts", "Hosts", COLUMN_COUNT, FOR_ALL},
	{"cpu_percent", "CPU a host", COLUMN_PERCENT, FOR_ALL},
	{"cpu_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"lost", "Lost", COLUMN_COUNT, FOR_ALL},
	{"rss_bytes", "Memory", COLUMN_BYTES, FOR_ALL},
	{"throttled_percent", "Throttled", COLUMN_PERCENT, FOR_ALL},
	{"service", "Service", COLUMN_TEXT, FOR_ALL},
	{"container", "Container", COLUMN_TEXT, FOR_ALL},
	{"events", NULL, COLUMN_LIST, FOR_PROGRAMS},
	{"bar", NULL, COLUMN_BAR, FOR_PEOPLE},
	{"event_counts", "Events", COLUMN_TEXT, FOR_PEOPLE},
};

/* The sum of the slots of one step, or of one host in one step. */
struct step_sum {
	const struct profile_slot *first;
	struct exposure exposure;
	uint64_t cpu_ns, wait_ns, active_ns, n_hosts, n_samples, n_lost;
};

static struct step_sum add_up(const struct query *q, const struct profile_slot *const slots[],
			      size_t n_slots)
{
	struct filter filter = q->request->filter;
	filter.measure = MEASURE_CPU;
	bool is_filtered = filter_drops_samples(&filter);
	struct step_sum sum = {slots[0]};
	for (size_t i = 0; i < n_slots; i++) {
		struct slot_summary s = slots[i]->summary;
		const uint64_t *state_ns = slots[i]->state_ns;
		sum.cpu_ns += is_filtered ? state_ns[THREAD_RUNNING] : s.cpu_ns * s.host_weight;
		sum.wait_ns += is_filtered ? state_ns[THREAD_RUNNABLE] + state_ns[THREAD_BLOCKED]
					   : (s.runnable_ns + s.blocked_ns) * s.host_weight;
		exposure_add(&sum.exposure, &s);
		sum.active_ns += s.active_ns;
		sum.n_hosts += !i || slots[i]->host != slots[i - 1]->host;
		sum.n_samples += is_filtered ? slots[i]->n_samples : s.n_samples;
		sum.n_lost += slot_summary_lost(&s);
	}
	return sum;
}

static json_t *list_events(const struct usage *u)
{
	json_t *list = json_array();
	for (int kind = 0; kind < N_EVENT_KINDS; kind++)
		if (u->n_events[kind])
			json_array_append_new(list,
					      json_pack("{ss sI}", "kind", usage_kind_name(kind),
							"count", (json_int_t)u->n_events[kind]));
	return list;
}

static void add_row(const struct query *q, const struct profile *p, const struct step_sum *sum,
		    const struct service_row *row)
{
	uint64_t bar_ns = (measure_counts(p->measure, SAMPLE_CPU) ? sum->cpu_ns : 0) +
			  (measure_counts(p->measure, SAMPLE_WAIT) ? sum->wait_ns : 0);
	const struct slot_summary *step = &sum->first->summary;
	const struct usage *u = &row->usage;
	json_t *cells = json_pack(
		"{ss sI sf sf sI sf sf sI sI s{sf} ss* ss* so}", "host", sum->first->host, "start",
		(json_int_t)step->start_wall_ns, "duration_s", (double)step->duration_ns / 1e9,
		"active_s", (double)sum->active_ns / 1e9, "hosts", (json_int_t)sum->n_hosts,
		"cpu_percent", exposure_percent(&sum->exposure, sum->cpu_ns), "cpu_s",
		(double)sum->cpu_ns / 1e9, "samples", (json_int_t)sum->n_samples, "lost",
		(json_int_t)sum->n_lost, "bar", "percent", exposure_percent(&sum->exposure, bar_ns),
		"service", row->service, "container",
		q->request->filter.by == SPLIT_CONTAINER ? row->container : NULL, "events",
		list_events(u));
	if (u->rss_state == LEVEL_KNOWN)
		json_object_set_new(cells, "rss_bytes", json_integer((json_int_t)u->rss_bytes));
	double throttled = exposure_percent(&sum->exposure, u->amounts[AMOUNT_THROTTLED]);
	if (usage_has(u, AMOUNT_THROTTLED) &&
	    (throttled >= MARKS_MIN_THROTTLED_PERCENT || !request_is_text(q->request)))
		json_object_set_new(cells, "throttled_percent", json_real(throttled));
	cells_printf(cells, "event_counts", "%s", marks_event_counts(u).text);
	reply_row(q->reply, sum->active_ns ? STYLE_PLAIN : STYLE_DIM, cells);
}

/* Adds a row for each service of the step. Their percentages add up to that of the hosts. */
static void add_service_rows(const struct query *q, const struct profile *p, struct step_sum sum,
			     const struct fleet_usage usages[], size_t n_usages)
{
	for (size_t i = 0; i < n_usages; i++) {
		const struct service_row *row = &usages[i].row;
		const uint64_t *amounts = row->usage.amounts;
		sum.cpu_ns = amounts[AMOUNT_CPU];
		sum.wait_ns = amounts[AMOUNT_RUNNABLE] + amounts[AMOUNT_BLOCKED];
		sum.n_samples = amounts[AMOUNT_SAMPLES];
		sum.n_hosts = row->n_hosts;
		if (usage_is_any(&row->usage))
			add_row(q, p, &sum, row);
	}
}

/* `latest` maps a host, or "" for all hosts, to its newest row, whose memory carries forward. */
static void add_host_row(const struct query *q, const struct profile *p, const struct step_sum *sum,
			 GHashTable *latest)
{
	const struct fleet_usage *u = g_hash_table_lookup(
		latest, q->request->filter.by == SPLIT_HOST ? sum->first->host : "");
	struct service_row row = {0};
	if (u && u->step == sum->first->summary.number)
		row.usage = u->row.usage;
	else if (u)
		row.usage = (struct usage){.rss_bytes = u->row.usage.rss_bytes,
					   .rss_state = u->row.usage.rss_state};
	add_row(q, p, sum, &row);
}

/* GLib's sort is stable, so the hosts stay in order within a step. */
static int compare_steps(const void *left, const void *right)
{
	uint64_t a = (*(struct profile_slot *const *)left)->summary.number;
	uint64_t b = (*(struct profile_slot *const *)right)->summary.number;
	return (a > b) - (a < b);
}

int view_fleet_timeline(const struct query *q, const struct profile *p)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_sized_new(p->slots->len);
	for (guint i = 0; i < p->slots->len; i++)
		g_ptr_array_add(sorted, profile_slot(p, i));
	g_ptr_array_sort(sorted, compare_steps);
	const struct profile_slot *const *slots = (const struct profile_slot *const *)sorted->pdata;

	enum split by = q->request->filter.by;
	struct fleet_grouping g = {by == SPLIT_SERVICE || by == SPLIT_CONTAINER,
				   by == SPLIT_CONTAINER, by == SPLIT_HOST};
	auto_free(profile) strings = profile_new();
	g_autoptr(GArray) all =
		fleet_usage_collect(q->merged->parts, &q->request->filter, g, strings);
	const struct fleet_usage *usages = (const struct fleet_usage *)all->data;
	g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);

	reply_table(q->reply, columns + !g.by_host, G_N_ELEMENTS(columns) - !g.by_host);
	for (guint first = 0, end = 1, next = 0; first < sorted->len; first = end++) {
		uint64_t step = slots[first]->summary.number;
		while (end < sorted->len && slots[end]->summary.number == step &&
		       (!g.by_host || slots[end]->host == slots[first]->host))
			end++;
		if (first && step > slots[first - 1]->summary.number + 1)
			reply_remark(q->reply, "-- gap: no host has slots --");
		guint n_of_step = 0;
		for (; next < all->len && usages[next].step <= step; next++) {
			n_of_step += usages[next].step == step;
			g_hash_table_insert(latest, (char *)(usages[next].row.host ?: ""),
					    (void *)&usages[next]);
		}
		struct step_sum sum = add_up(q, slots + first, end - first);
		if (!g.by_service)
			add_host_row(q, p, &sum, latest);
		else if (n_of_step)
			add_service_rows(q, p, sum, usages + next - n_of_step, n_of_step);
	}
	return 0;
}
