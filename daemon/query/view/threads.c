/* The `threads` view shows each thread's share of the time. */
#include "query/costs/comparison.h"
#include "query/costs/service_costs.h"
#include "query/report/cells.h"

#define USUAL_LIMIT_PERCENT 0.05

static const struct column columns[] = {
	{"host", "Host", COLUMN_TEXT, FOR_ALL},
	{"percent", "Share", COLUMN_PERCENT, FOR_ALL},
	{"core_percent", "Of a core", COLUMN_PERCENT, FOR_ALL},
	{"time_s", "Seconds", COLUMN_SECONDS, FOR_ALL},
	{"samples", "Samples", COLUMN_COUNT, FOR_ALL},
	{"tid", "TID", COLUMN_COUNT, FOR_ALL},
	{"thread", "Thread", COLUMN_TEXT, FOR_ALL},
	{"pid", "PID", COLUMN_COUNT, FOR_ALL},
	{"process", "Process", COLUMN_TEXT, FOR_ALL},
	{"service", "Service", COLUMN_TEXT, FOR_ALL},
	{"container", "Container", COLUMN_TEXT, FOR_ALL},
	{"target", NULL, COLUMN_TEXT, FOR_PROGRAMS},
};

/* Whether a column tells people something. Most containers are named like their service. */
static bool is_telling(const struct profile *p, const char *key)
{
	if (g_str_equal(key, "host"))
		return p->hosts->len != 1;
	if (g_str_equal(key, "service"))
		return service_costs_has_services(p);
	if (!g_str_equal(key, "container"))
		return true;
	for (guint i = 0; i < p->threads->len; i++) {
		const struct thread *t = profile_thread(p, i);
		if (t->n_samples && *t->container && t->container != t->service)
			return true;
	}
	return false;
}

static void start_table(const struct query *q, const struct profile *p)
{
	struct column shown[G_N_ELEMENTS(columns)];
	size_t n_shown = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (!request_is_text(q->request) || is_telling(p, columns[i].key))
			shown[n_shown++] = columns[i];
	reply_table(q->reply, shown, n_shown);
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = *(struct thread *const *)left, *b = *(struct thread *const *)right;
	if (a->time_ns != b->time_ns)
		return a->time_ns > b->time_ns ? -1 : 1;
	return (a->tid > b->tid) - (a->tid < b->tid);
}

/* Returns a table that maps each host to its struct exposure. */
static GHashTable *expose_hosts(const struct profile *p)
{
	GHashTable *hosts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	for (guint i = 0; i < p->hosts->len; i++)
		g_hash_table_insert(hosts, p->hosts->pdata[i], g_new0(struct exposure, 1));
	for (guint i = 0; i < p->slots->len; i++)
		exposure_add_once(g_hash_table_lookup(hosts, profile_slot(p, i)->host),
				  profile_slot(p, i));
	return hosts;
}

static void add_row(const struct query *q, const struct profile *p, const struct thread *t,
		    const struct exposure *host)
{
	json_t *cells =
		json_pack("{ss sI ss sI ss}", "host", t->host, "tid", (json_int_t)t->tid, "thread",
			  t->name, "pid", (json_int_t)t->pid, "process", t->process_name);
	cells_name_service(cells, t->target, t->service);
	if (*t->container)
		json_object_set_new(cells, "container", json_string(t->container));
	if (t->recorded)
		json_object_update_new(
			cells,
			json_pack("{sf sf sf sI}", "percent", profile_percent(p, t->time_ns),
				  "core_percent", exposure_percent(host, t->time_ns), "time_s",
				  (double)t->time_ns / 1e9, "samples", (json_int_t)t->n_samples));
	reply_row(q->reply, t->recorded ? STYLE_PLAIN : STYLE_DIM, cells);
}

int view_threads(const struct query *q, const struct profile *p)
{
	double limit;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &limit);
	if (r < 0)
		return r;

	g_autoptr(GPtrArray) shown = g_ptr_array_new(), unrecorded = g_ptr_array_new();
	struct cost rest = {0};
	uint64_t n_hidden = 0;
	for (guint i = 0; i < p->threads->len; i++) {
		struct thread *t = profile_thread(p, i);
		if (!t->recorded && !filter_drops_samples(&q->request->filter)) {
			g_ptr_array_add(unrecorded, t);
		} else if (t->n_samples && profile_percent(p, t->time_ns) >= limit) {
			g_ptr_array_add(shown, t);
		} else if (t->n_samples) {
			rest.self_ns += t->time_ns;
			n_hidden++;
		}
	}
	g_ptr_array_sort(shown, compare_threads);
	g_ptr_array_sort(unrecorded, compare_threads);

	g_autoptr(GHashTable) hosts = expose_hosts(p);
	start_table(q, p);
	for (guint i = 0; i < shown->len; i++) {
		const struct thread *t = shown->pdata[i];
		/* If a shard fails during a fleet query, a thread's host may have no slots. */
		add_row(q, p, t, g_hash_table_lookup(hosts, t->host) ?: &(struct exposure){0});
	}
	cells_remark_on_rest(q, p, limit, "more thread", &rest, n_hidden);
	if (unrecorded->len)
		reply_remark(q->reply, "These ran too, but the target does not record them:");
	for (guint i = 0; i < unrecorded->len; i++)
		add_row(q, p, unrecorded->pdata[i], NULL);
	return 0;
}
