#include "query/view/timeline_rows.h"

#include <inttypes.h>

#include "query/vitals/marks.h"
#include "query/vitals/steps.h"

/* The rows must fit in CONFINE_MEMORY_BYTES, also while their array grows. */
#define MAX_ROWS 3500000

struct collector {
	const struct query *q;
	struct timeline *timeline;
	bool is_text;
	bool has_previous;
	struct slot_summary previous; /* The last slot of the period before. */
	GString *text;
	GArray *events; /* Those of one group. */
};

void timeline_free(struct timeline *t)
{
	if (!t)
		return;
	g_array_unref(t->rows);
	roster_free(t->roster);
	g_string_chunk_free(t->texts);
	g_free(t);
}

/* Returns a lasting copy of c->text, or NULL if that is empty, and then empties it. */
static const char *take_text(struct collector *c)
{
	const char *text =
		c->text->len ? g_string_chunk_insert_const(c->timeline->texts, c->text->str) : NULL;
	g_string_truncate(c->text, 0);
	return text;
}

/* A client that follows the timeline has already shown the slot before this answer's first. */
static bool find_followed_slot(const struct query *q, const struct slot_summary *first,
			       struct slot_summary *ret)
{
	const struct range *range = &q->request->range;
	if (range->kind != RANGE_AFTER || first->number < range->first_slot)
		return false;
	*ret = (struct slot_summary){.number = range->first_slot - 1};
	return source_find_summary(q->sources->pdata[0], ret->number, ret) == 0 ||
	       first->number > range->first_slot;
}

static const char *describe_gap(struct collector *c, const struct slot_summary *after)
{
	const struct slot_summary *before = &c->previous;
	if (!c->has_previous && !find_followed_slot(c->q, after, &c->previous))
		return NULL;
	double gap_ns = sums_gap_ns(before, after);
	if (after->number > before->number + 1)
		g_string_printf(c->text, "gap: %s missing",
				wording_count(after->number - before->number - 1, "slot").text);
	else if (gap_ns > 0)
		g_string_printf(c->text, "gap: %s not recorded", wording_duration(gap_ns).text);
	else if (gap_ns < 0)
		g_string_printf(c->text, "the clock was set back by %s",
				wording_duration(-gap_ns).text);
	return take_text(c);
}

static const char *make_label(struct collector *c, const struct slot_summary *s)
{
	if (s->paused_ns)
		g_string_append(c->text, s->active_ns ? "partly paused" : "paused");
	else if (!s->active_ns)
		g_string_append(c->text, "waiting");
	if (slot_summary_lost(s))
		g_string_append_printf(c->text, "%s%" PRIu64 " lost", c->text->len ? ", " : "",
				       slot_summary_lost(s));
	return take_text(c);
}

static void add_row(struct collector *c, const struct period_sums *p, const struct usage *u,
		    const struct group *group, const GArray *events)
{
	struct timeline *t = c->timeline;
	struct timeline_row row = {
		.source = p->source,
		.host = p->host,
		.service = group->service ?: c->q->request->filter.service,
		.container = group->container,
		.first_slot = p->first.number,
		.last_slot = p->last.number,
		.start_ns = p->first.start_wall_ns,
		.duration_ns = p->summary.duration_ns,
		.active_ns = p->summary.active_ns,
		.n_lost = slot_summary_lost(&p->summary),
		.usage = *u,
		.service_cpu_ns = group->usage.amounts[AMOUNT_CPU],
		.has_waits = p->summary.wait_period_ns > 0,
	};
	if (c->is_text) {
		row.label = make_label(c, &p->summary);
		/* A column of services leaves room for only one. */
		marks_add_vitals(c->text, u, row.duration_ns, p->groups->len > 1 ? 1 : 2);
		row.vitals = take_text(c);
		marks_add_events(c->text, events);
	} else if (events->len) {
		char *list = marks_event_list(events);
		g_string_assign(c->text, list);
		free(list);
	}
	row.events = take_text(c);
	t->measured |= u->measured;
	t->has_rss |= u->has_peak_rss;
	g_array_append_val(t->rows, row);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
	uint64_t a_ns = a->usage.amounts[AMOUNT_CPU], b_ns = b->usage.amounts[AMOUNT_CPU];
	return (a_ns < b_ns) - (a_ns > b_ns)
		       ?: g_strcmp0(a->service, b->service) ?: g_strcmp0(a->container, b->container);
}

static const struct group *find_busiest(GPtrArray *groups)
{
	static const struct group none;
	const struct group *busiest = NULL;
	for (guint i = 0; i < groups->len; i++)
		if (!busiest || compare_groups(&groups->pdata[i], &busiest) < 0)
			busiest = groups->pdata[i];
	return busiest && busiest->usage.amounts[AMOUNT_CPU] ? busiest : &none;
}

static void add_split_rows(struct collector *c, const struct period_sums *p)
{
	g_ptr_array_sort(p->groups, compare_groups);
	for (guint i = 0; i < p->groups->len; i++) {
		const struct group *group = p->groups->pdata[i];
		c->events->len = 0;
		for (guint n = 0; n < p->events->len; n++) {
			const struct period_event *e =
				&g_array_index(p->events, struct period_event, n);
			if (e->instance->group == group)
				g_array_append_vals(c->events, e, 1);
		}
		if (usage_is_any(&group->usage))
			add_row(c, p, &group->usage, group, c->events);
	}
}

static int compare_events(const void *left, const void *right)
{
	const struct period_event *a = left, *b = right;
	return (a->wall_ns > b->wall_ns) - (a->wall_ns < b->wall_ns)
		       ?: (g_str_equal(a->kind, EVENT_INCIDENT) -
			   g_str_equal(b->kind, EVENT_INCIDENT));
}

static bool take_period(void *collector, const struct period_sums *p)
{
	struct collector *c = collector;
	GArray *rows = c->timeline->rows;
	guint first = rows->len;
	if (p->events->len > 1)
		g_array_sort(p->events, compare_events);
	if (periods_are_split(&c->q->request->filter))
		add_split_rows(c, p);
	/* A period in which nothing ran still has a row. */
	if (rows->len == first)
		add_row(c, p, &p->total, find_busiest(p->groups), p->events);
	if (c->is_text && c->q->sources->len == 1)
		g_array_index(rows, struct timeline_row, first).gap = describe_gap(c, &p->first);
	c->previous = p->last;
	c->has_previous = true;
	return rows->len <= MAX_ROWS;
}

static int compare_starts(const void *left, const void *right)
{
	const struct timeline_row *a = left, *b = right;
	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

int timeline_collect(const struct query *q, struct timeline **ret, struct profile **ret_profile)
{
	auto_free(timeline) t = g_new(struct timeline, 1);
	*t = (struct timeline){.rows = g_array_new(FALSE, FALSE, sizeof(struct timeline_row)),
			       .roster = roster_new(&q->request->filter),
			       .texts = g_string_chunk_new(4096)};
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct period_event));
	struct collector c = {q, t, request_is_text(q->request), .text = text, .events = events};
	int r = steps_choose(q->sources, q->request, q->reply, &t->step_ns);
	if (r == 0)
		r = periods_read(q->sources, q->request, t->roster,
				 &(struct periods_plan){t->step_ns, take_period, NULL, &c},
				 q->reply, ret_profile);
	if (r < 0)
		return r;
	if (t->rows->len > MAX_ROWS)
		return reply_fail(q->reply, "Failed",
				  "That timeline has too many rows. Choose a shorter range, or a "
				  "longer row with --step.");
	/* Each source has its own slot numbers and boundaries, so the rows of several sources are
	 * interleaved by start time. */
	if (q->sources->len > 1)
		g_array_sort(t->rows, compare_starts);
	t->has_several_services = roster_has_several_services(t->roster);
	*ret = g_steal_pointer(&t);
	return 0;
}
