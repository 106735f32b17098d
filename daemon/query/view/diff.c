/* The `diff` view shows which functions grew and which shrank compared with a baseline. Times are
 * in percent of one core while the target was active, so the two ranges may differ in length. */
#include <inttypes.h>
#include <math.h>

#include "query/reply/wording.h"
#include "query/report/causes.h"
#include "query/report/cells.h"

/* The default --limit, as a percentage of the time of the busier range. */
#define USUAL_LIMIT_PERCENT 0.5
#define MAX_NOISE_ROWS 5

static const struct column columns[] = {
	{"change", "    Self", COLUMN_TEXT, FOR_PEOPLE},
	{"self_before_percent", "Before", COLUMN_PERCENT, FOR_ALL},
	{"self_after_percent", "After", COLUMN_PERCENT, FOR_ALL},
	{"self_verdict", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"total_change", "   Total", COLUMN_TEXT, FOR_PEOPLE},
	{"total_before_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"total_after_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"total_verdict", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"function", "Function", COLUMN_TEXT, FOR_ALL},
	PLACE_COLUMNS,
	{"place", "Where", COLUMN_TEXT, FOR_PEOPLE},
	DETAIL_COLUMN,
};

struct entry {
	const struct function *function;
	struct change self, total;
};

static double size_of(struct change c)
{
	return fabs(c.after - c.before);
}

static const char *verdict_of(struct change c)
{
	return c.is_noise ? "noise" : c.after > c.before ? "grew" : "shrank";
}

/* Sorts significant changes before those within sampling noise. Significant rises come before
 * significant falls, and each group has its largest change first. */
static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	if (a->self.is_noise != b->self.is_noise)
		return a->self.is_noise - b->self.is_noise;
	bool a_grew = a->self.after > a->self.before, b_grew = b->self.after > b->self.before;
	if (!a->self.is_noise && a_grew != b_grew)
		return b_grew - a_grew;
	if (size_of(a->self) != size_of(b->self))
		return size_of(a->self) > size_of(b->self) ? -1 : 1;
	return (size_of(a->total) < size_of(b->total)) - (size_of(a->total) > size_of(b->total));
}

static GArray *list_entries(const struct profile *p, const struct comparison *c)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	for (guint i = 0; i < p->functions->len; i++) {
		const struct function *f = profile_function(p, i);
		const struct cost *before = &profile_function(p->baseline, i)->cost;
		struct entry e = {f, comparison_self(c, before, &f->cost),
				  comparison_total(c, before, &f->cost)};
		if (before->n_total || f->cost.n_total)
			g_array_append_val(entries, e);
	}
	g_array_sort(entries, compare_entries);
	return entries;
}

static void add_row(const struct query *q, const struct profile *p, const struct entry *e)
{
	json_t *cells =
		json_pack("{sf sf ss sf sf ss}", "self_before_percent", e->self.before,
			  "self_after_percent", e->self.after, "self_verdict", verdict_of(e->self),
			  "total_before_percent", e->total.before, "total_after_percent",
			  e->total.after, "total_verdict", verdict_of(e->total));
	cells_name_function(cells, p, e->function);
	cells_printf(cells, "change", "%c%+6.1f%%", e->self.is_noise ? '~' : ' ',
		     e->self.after - e->self.before);
	cells_printf(cells, "total_change", "%c%+6.1f%%", e->total.is_noise ? '~' : ' ',
		     e->total.after - e->total.before);
	reply_row(q->reply,
		  e->self.is_noise                 ? STYLE_DIM
		  : e->self.after > e->self.before ? STYLE_RED
						   : STYLE_BLUE,
		  cells);
}

static void describe_baseline(const struct query *q, const struct profile *b, struct change whole)
{
	g_autofree char *range = profile_range_text(b);
	reply_span(q->reply, STYLE_PLAIN, "Baseline: ");
	bool is_file = q->request->baseline_kind == BASELINE_FILE;
	if (is_file)
		reply_span(q->reply, STYLE_PLAIN, "%s, ", b->target);
	reply_span(q->reply, STYLE_PLAIN, "%s", range);
	if (is_file && b->hosts->len == 1)
		reply_span(q->reply, STYLE_PLAIN, " on %s", (const char *)b->hosts->pdata[0]);
	else if (is_file || b->fleet_scope)
		reply_span(q->reply, STYLE_PLAIN, " on %s",
			   wording_count(b->hosts->len, "host").text);
	if (b->fleet_scope || q->request->baseline_request) {
		reply_span(q->reply, STYLE_PLAIN, " from ");
		reply_time_span(q->reply, STYLE_PLAIN, b->start_wall_ns);
	}
	reply_line(q->reply, STYLE_PLAIN, ", %s active, %s.",
		   wording_duration((double)b->sum.active_ns).text,
		   wording_count(b->n_samples, "sample").text);
	reply_line(q->reply, STYLE_HEADING, "%s went from %s to %s of a core%s.",
		   measures[b->measure].title, wording_level(whole.before).text,
		   wording_level(whole.after).text,
		   whole.is_noise ? ", within sampling noise" : "");
}

/* Describes the causes of growth and then those of falls. Returns how many were described. */
static unsigned describe_causes(const struct query *q, const struct profile *p,
				const struct comparison *c, double min_change)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	g_autofree uint64_t *before_ns = g_new0(uint64_t, tree->n_nodes);
	g_autofree uint64_t *after_ns = g_new0(uint64_t, tree->n_nodes);
	for (guint i = 0; i < p->stacks->len; i++) {
		before_ns[tree->node_of_stack[i]] += profile_stack(p->baseline, i)->cost.self_ns;
		after_ns[tree->node_of_stack[i]] += profile_stack(p, i)->cost.self_ns;
	}

	unsigned n_told = 0;
	for (int of_growth = 1; of_growth >= 0; of_growth--) {
		struct cause_search search = {p, tree, *c, before_ns, after_ns, of_growth};
		struct cause causes[MAX_CAUSES];
		unsigned n = causes_find(&search, causes);
		for (unsigned i = 0; i < n; i++) {
			if (causes[i].change.is_noise || size_of(causes[i].change) < min_change)
				continue;
			causes_describe(q, &search, &causes[i]);
			n_told++;
		}
	}
	return n_told;
}

static void list_for_people(const struct query *q, const struct profile *p, GArray *entries,
			    double min_change)
{
	bool shows_all_noise = request_option(q->request, "limit");
	unsigned n_noise = 0, n_hidden = 0;
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *e = &g_array_index(entries, struct entry, i);
		if (size_of(e->self) < min_change ||
		    (e->self.is_noise && !shows_all_noise && n_noise++ >= MAX_NOISE_ROWS))
			n_hidden++;
		else
			add_row(q, p, e);
	}
	if (n_hidden)
		reply_remark(q->reply, "%s changed less; --limit 0 shows all",
			     wording_count(n_hidden, "more function").text);
	reply_line(q->reply, STYLE_DIM,
		   "In percent of one core while active. ~ marks a change within sampling noise.");
}

int view_diff(const struct query *q, const struct profile *p)
{
	double limit;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &limit);
	if (r < 0)
		return r;
	if (!p->sum.active_ns || !p->baseline->sum.active_ns)
		return reply_fail(q->reply, "Failed",
				  "The target was paused or waiting for all of the %s, so there is "
				  "nothing to compare.",
				  p->sum.active_ns ? "baseline" : "range");

	struct comparison c = comparison_of(p);
	struct change whole = comparison_total(&c, &profile_stack(p->baseline, 0)->cost,
					       &profile_stack(p, 0)->cost);
	double min_change = limit / 100 * fmax(whole.before, whole.after);
	g_autoptr(GArray) entries = list_entries(p, &c);
	describe_baseline(q, p->baseline, whole);
	if (request_is_text(q->request)) {
		if (!describe_causes(q, p, &c, min_change))
			reply_line(q->reply, STYLE_PLAIN,
				   "No call path stands out from the noise.");
		reply_blank_line(q->reply);
		list_for_people(q, p, entries, min_change);
		return 0;
	}

	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	for (guint i = 0; i < entries->len; i++) {
		const struct entry *e = &g_array_index(entries, struct entry, i);
		if (fmax(size_of(e->self), size_of(e->total)) >= min_change)
			add_row(q, p, e);
	}
	return 0;
}
