/* The `services` view has a row for each service that ran in the range, or with --by container for
 * each container. A service that several targets recorded is one row. */
#include "query/reply/wording.h"
#include "query/report/command_line.h"
#include "query/report/service_table.h"
#include "query/report/summary.h"
#include "query/scope/period.h"
#include "query/vitals/periods.h"

/* What one source has of the range. */
struct origin {
	const struct source *source;
	uint64_t first_slot, last_slot;
};

struct row_key {
	const char *host;
	const struct group *group;
};

/* What it takes to merge more into a row. */
struct row_state {
	uint64_t origin_cpu_ns;
	int64_t end_ns; /* Of the period that its memory is from. */
	const struct instance *newest;
};

struct collector {
	const struct request *request;
	struct intern keys;       /* struct row_key */
	GArray *rows, *states;    /* For each of those. */
	struct intern containers; /* uint64_t[2]: a row, and the address of a container's name. */
	GPtrArray *origins;
	GHashTable *times; /* Maps a host to an array of struct period. */
};

static void note_time(void *collector, const char *host, int64_t start_ns, int64_t end_ns)
{
	struct collector *c = collector;
	GArray *times = g_hash_table_lookup(c->times, host);
	if (!times) {
		times = g_array_new(FALSE, FALSE, sizeof(struct period));
		g_hash_table_insert(c->times, (char *)host, times);
	}
	g_array_append_vals(times, &(struct period){start_ns, end_ns}, 1);
}

static uint32_t find_row(struct collector *c, const char *host, const struct group *group)
{
	uint32_t at = intern_add(&c->keys, &(struct row_key){host, group});
	if (at == c->rows->len) {
		struct service_row row = {host, .service = group->service};
		g_array_append_val(c->rows, row);
		g_array_append_vals(c->states, &(struct row_state){.end_ns = INT64_MIN}, 1);
	}
	return at;
}

static bool is_newer(const struct instance *a, const struct instance *b)
{
	uint64_t a_ns = a->usage.amounts[AMOUNT_CPU], b_ns = b->usage.amounts[AMOUNT_CPU];
	if (a->has_last_rss != b->has_last_rss || a->last_rss_slot != b->last_rss_slot)
		return a->has_last_rss && (!b->has_last_rss || a->last_rss_slot > b->last_rss_slot);
	return a_ns != b_ns ? a_ns > b_ns : strcmp(a->labels, b->labels) > 0;
}

static void add_instance(struct collector *c, const char *host, const struct instance *i)
{
	uint32_t at = find_row(c, host, i->group);
	struct service_row *row = &g_array_index(c->rows, struct service_row, at);
	struct row_state *state = &g_array_index(c->states, struct row_state, at);
	if (!state->newest || is_newer(i, state->newest))
		state->newest = i;
	row->namespace = row->namespace ?: i->namespace;
	uint32_t n_before = c->containers.n_items;
	if (i->container &&
	    intern_add(&c->containers, (uint64_t[]){at, (uintptr_t)i->container}) == n_before) {
		row->container = row->n_containers++ ? NULL : i->container;
		row->pod = row->container ? i->pod : NULL;
	}
}

static void add_group(struct collector *c, const struct period_sums *p, const struct group *group,
		      const struct origin *origin)
{
	uint32_t at = find_row(c, p->host, group);
	struct service_row *row = &g_array_index(c->rows, struct service_row, at);
	struct row_state *state = &g_array_index(c->states, struct row_state, at);
	const struct usage *u = &group->usage;
	usage_add(&row->usage, u);
	row->has_waits |= p->summary.wait_period_ns > 0;
	row->duration_ns =
		p->summary.duration_ns - MIN(p->summary.paused_ns, p->summary.duration_ns);
	if (!row->origin || u->amounts[AMOUNT_CPU] > state->origin_cpu_ns) {
		row->origin = origin;
		row->target = source_target(p->source);
		state->origin_cpu_ns = u->amounts[AMOUNT_CPU];
	}
	if (slot_summary_end_ns(&p->last) < state->end_ns)
		return;
	state->end_ns = slot_summary_end_ns(&p->last);
	row->image = state->newest->image;
	/* For a service that has gone, its last memory says more than 0. */
	if (u->rss_state == LEVEL_KNOWN || state->newest->has_last_rss) {
		row->usage.rss_bytes =
			u->rss_state == LEVEL_KNOWN ? u->rss_bytes : state->newest->last_rss_bytes;
		row->usage.rss_state = LEVEL_KNOWN;
	}
}

static bool take_period(void *collector, const struct period_sums *p)
{
	struct collector *c = collector;
	struct origin *origin = g_new(struct origin, 1);
	*origin = (struct origin){p->source, p->first.number, p->last.number};
	g_ptr_array_add(c->origins, origin);
	for (guint i = 0; i < p->instances->len; i++)
		add_instance(c, p->host, p->instances->pdata[i]);
	for (guint i = 0; i < p->groups->len; i++)
		add_group(c, p, p->groups->pdata[i], origin);
	return true;
}

/* Where several sources have a host, percentages are of the time in which any of them recorded. */
static void set_durations(struct collector *c)
{
	GHashTableIter hosts;
	g_hash_table_iter_init(&hosts, c->times);
	for (void *host, *times; g_hash_table_iter_next(&hosts, &host, &times);) {
		uint64_t duration_ns = period_union_ns(times);
		for (guint i = 0; i < c->rows->len; i++)
			if (g_array_index(c->rows, struct service_row, i).host == host)
				g_array_index(c->rows, struct service_row, i).duration_ns =
					duration_ns;
	}
}

static void drop_idle_rows(struct collector *c)
{
	bool is_filtered = periods_are_filtered(&c->request->filter);
	for (guint i = c->rows->len; i-- > 0;) {
		const struct usage *u = &g_array_index(c->rows, struct service_row, i).usage;
		if (is_filtered ? !u->amounts[AMOUNT_SAMPLES] : !usage_is_any(u))
			g_array_remove_index_fast(c->rows, i);
	}
}

/* The command names the target, because the slots' numbers are that target's. */
static void suggest_lines(const struct query *q, const struct service_row *row)
{
	const struct origin *origin = row->origin;
	struct request request = *q->request;
	struct filter *f = &request.filter;
	f->by = SPLIT_NONE;
	f->service = NULL;
	f->services = NULL;
	g_autoptr(GString) line =
		command_line_new(&(struct query){&request}, origin->source, "lines");
	if (row->service && !f->instance)
		command_line_add_service(line, row->service);
	command_line_add(line, "--slots",
			 wording_range(origin->first_slot, origin->last_slot).text);
	reply_blank_line(q->reply);
	reply_line(q->reply, STYLE_PLAIN, "The hot lines of %s:", row->service ?: row->target);
	reply_command(q->reply, line->str);
}

static void write_footer(const struct query *q, const struct profile *p, const GArray *rows)
{
	const struct service_row *top = NULL;
	bool lacks_labels = false;
	for (guint i = rows->len; i-- > 0;) {
		const struct service_row *row = &g_array_index(rows, struct service_row, i);
		lacks_labels |= !row->service;
		top = row->usage.amounts[AMOUNT_SAMPLES] ? row : top;
	}
	if (lacks_labels)
		reply_line(q->reply, STYLE_YELLOW,
			   "Some slots are from a version of profd that did not record services.");
	if (slot_summary_lost(&p->sum))
		reply_line(q->reply, STYLE_YELLOW, "Lost %s, which may have been of any service.",
			   wording_count(slot_summary_lost(&p->sum), "sample").text);
	if (!rows->len)
		reply_line(q->reply, STYLE_PLAIN,
			   periods_are_filtered(&q->request->filter)
				   ? "No sample passes the filters."
			   : p->picks_services ? "No such service ran in that range."
					       : "No service ran in that range.");
	if (top && request_is_text(q->request))
		suggest_lines(q, top);
}

static int write_rows(const struct query *q, const struct profile *p, struct collector *c)
{
	set_durations(c);
	drop_idle_rows(c);
	if (request_is_text(q->request)) {
		reply_hold(q->reply, true);
		summary_heading(p, q->reply);
		reply_blank_line(q->reply);
		reply_hold(q->reply, false);
	}
	int r = service_table_write(q, c->rows);
	if (r == 0)
		write_footer(q, p, c->rows);
	return r;
}

int view_services(const struct query *q, struct profile **ret)
{
	enum split by = q->request->filter.by;
	if (by == SPLIT_THREAD || by == SPLIT_PROCESS)
		return reply_fail(q->reply, "Failed",
				  "services splits only by container. For --by %s, try threads or "
				  "functions.",
				  split_names[by]);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct service_row));
	g_autoptr(GArray) states = g_array_new(FALSE, FALSE, sizeof(struct row_state));
	g_autoptr(GPtrArray) origins = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) times =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	struct collector c = {q->request, INTERN_INIT(struct row_key), rows,
			      states,     INTERN_INIT(uint64_t[2]),    origins,
			      times};
	auto_free(roster) roster = roster_new(&q->request->filter);
	struct periods_plan plan = {STEP_WHOLE, take_period, q->sources->len > 1 ? note_time : NULL,
				    &c};
	int r = periods_read(q->sources, q->request, roster, &plan, q->reply, ret);
	intern_clear(&c.keys);
	intern_clear(&c.containers);
	return r ?: view_check_waits(q, *ret, "range") ?: write_rows(q, *ret, &c);
}
