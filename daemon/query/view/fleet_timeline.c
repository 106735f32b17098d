/* The `timeline --fleet` view has a row for each time step, with the mean over the hosts. With --by
 * host, it has a row for each step and host. */
#include "query/model/comparison.h"
#include "query/report/cells.h"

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
	{"bar", NULL, COLUMN_BAR, FOR_PEOPLE},
};

static void add_row(const struct query *q, const struct profile *p,
		    const struct profile_slot *const slots[], size_t n_slots)
{
	struct filter filter = q->request->filter;
	filter.measure = MEASURE_CPU;
	bool is_filtered = filter_drops_samples(&filter);
	struct exposure exposure = {0};
	uint64_t cpu_ns = 0, wait_ns = 0, active_ns = 0, n_hosts = 0, n_samples = 0, n_lost = 0;
	for (size_t i = 0; i < n_slots; i++) {
		const struct slot_summary *s = &slots[i]->summary;
		const uint64_t *state_ns = slots[i]->state_ns;
		exposure_add(&exposure, s);
		cpu_ns += is_filtered ? state_ns[THREAD_RUNNING] : s->cpu_ns * s->host_weight;
		wait_ns += is_filtered ? state_ns[THREAD_RUNNABLE] + state_ns[THREAD_BLOCKED]
				       : (s->runnable_ns + s->blocked_ns) * s->host_weight;
		active_ns += s->active_ns;
		n_hosts += !i || slots[i]->host != slots[i - 1]->host;
		n_samples += is_filtered ? slots[i]->n_samples : s->n_samples;
		n_lost += slot_summary_lost(s);
	}
	uint64_t bar_ns = (measure_counts(p->measure, SAMPLE_CPU) ? cpu_ns : 0) +
			  (measure_counts(p->measure, SAMPLE_WAIT) ? wait_ns : 0);
	const struct slot_summary *step = &slots[0]->summary;
	reply_row(q->reply, active_ns ? STYLE_PLAIN : STYLE_DIM,
		  json_pack("{ss sI sf sf sI sf sf sI sI s{sf}}", "host", slots[0]->host, "start",
			    (json_int_t)step->start_wall_ns, "duration_s",
			    (double)step->duration_ns / 1e9, "active_s", (double)active_ns / 1e9,
			    "hosts", (json_int_t)n_hosts, "cpu_percent",
			    exposure_percent(&exposure, cpu_ns), "cpu_s", (double)cpu_ns / 1e9,
			    "samples", (json_int_t)n_samples, "lost", (json_int_t)n_lost, "bar",
			    "percent", exposure_percent(&exposure, bar_ns)));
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

	bool by_host = q->request->filter.by == SPLIT_HOST;
	reply_table(q->reply, columns + !by_host, G_N_ELEMENTS(columns) - !by_host);
	for (guint first = 0, end = 1; first < sorted->len; first = end++) {
		uint64_t step = slots[first]->summary.number;
		while (end < sorted->len && slots[end]->summary.number == step &&
		       (!by_host || slots[end]->host == slots[first]->host))
			end++;
		if (first && step > slots[first - 1]->summary.number + 1)
			reply_remark(q->reply, "-- gap: no host has slots --");
		add_row(q, p, slots + first, end - first);
	}
	return 0;
}
