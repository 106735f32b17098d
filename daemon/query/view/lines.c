/* The `lines` and `functions` views are flat lists, sorted by self time. */
#include "query/costs/line_costs.h"
#include "query/report/cells.h"
#include "query/report/summary.h"

#define USUAL_LIMIT_PERCENT 0.05
/* A line with more self time than this is shown under its function. */
#define HOT_LINE_PERCENT 1.0
/* A function with this much total time is shown even if its self time is below the limit. */
#define BIG_CALLER_PERCENT 5.0

static const struct column columns[] = {
	{"self_percent", "Self", COLUMN_PERCENT, FOR_ALL},
	{"total_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"total_s", "Cumulative s", COLUMN_SECONDS, FOR_ALL},
	{"self_s", "Self s", COLUMN_SECONDS, FOR_ALL},
	SAMPLE_COLUMNS,
	{"function", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	PLACE_COLUMNS,
	{"site", "File:line:function", COLUMN_TEXT, FOR_PEOPLE},
	{"source", "Source", COLUMN_SOURCE, FOR_PEOPLE},
	DETAIL_COLUMN,
	/* Only `lines` has this one. */
	{"approximate_samples", NULL, COLUMN_COUNT, FOR_PROGRAMS},
};

static json_t *cells_of_line(const struct profile *p, const struct line_cost *line)
{
	json_t *cells = cells_of_cost(p, &line->cost);
	cells_name_frame(cells, p, line->frame);
	json_object_set_new(cells, "approximate_samples",
			    json_integer((json_int_t)line->n_approximate));
	if (line->n_approximate > line->cost.n_self / 2)
		cells_mark_approximate(cells, p, line->frame);
	return cells;
}

int view_lines(const struct query *q, const struct profile *p)
{
	double limit;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &limit);
	if (r < 0)
		return r;

	g_autoptr(GArray) lines = line_costs_new(p);
	struct cost rest = {0};
	uint64_t n_hidden = 0;
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	for (guint i = 0; i < lines->len; i++) {
		const struct line_cost *line = &g_array_index(lines, struct line_cost, i);
		if (profile_percent(p, line->cost.self_ns) < limit) {
			cost_add(&rest, &line->cost);
			n_hidden += line->cost.n_self > 0;
			continue;
		}
		reply_row(q->reply, STYLE_PLAIN, cells_of_line(p, line));
	}
	cells_remark_on_rest(q, p, limit, "more line", &rest, n_hidden);
	summary_approximate_lines(p, true, q->reply);
	summary_missing_lines(p, q->reply);
	return 0;
}

static void list_hot_lines(const struct query *q, const struct profile *p, GArray *lines,
			   const struct function *f)
{
	for (guint i = 0; i < lines->len; i++) {
		const struct line_cost *line = &g_array_index(lines, struct line_cost, i);
		const struct frame *frame = profile_frame(p, line->frame);
		if (profile_percent(p, line->cost.self_ns) <= HOT_LINE_PERCENT)
			break;
		if (profile_function(p, frame->function) != f || !frame->line)
			continue;
		json_t *cells = cells_of_line(p, line);
		cells_printf(cells, "site", "    %s",
			     json_string_value(json_object_get(cells, "place")));
		reply_row(q->reply, STYLE_DIM, cells);
	}
}

int view_functions(const struct query *q, const struct profile *p)
{
	double limit;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &limit);
	if (r < 0)
		return r;

	/* Machine-readable formats get no rows for hot lines, which would count time twice in a
	 * column's sum. */
	g_autoptr(GArray) lines = request_is_text(q->request) ? line_costs_new(p) : NULL;
	g_autoptr(GPtrArray) ranked = cells_rank_functions(p, true);
	struct cost rest = {0};
	uint64_t n_hidden = 0;
	reply_table(q->reply, columns, G_N_ELEMENTS(columns) - 1);
	for (guint i = 0; i < ranked->len; i++) {
		const struct function *f = ranked->pdata[i];
		if (profile_percent(p, f->cost.self_ns) < limit &&
		    profile_percent(p, f->cost.total_ns) < MAX(limit, BIG_CALLER_PERCENT)) {
			cost_add(&rest, &f->cost);
			n_hidden++;
			continue;
		}
		json_t *cells = cells_of_cost(p, &f->cost);
		cells_name_function(cells, p, f);
		reply_row(q->reply, STYLE_PLAIN, cells);
		if (lines)
			list_hot_lines(q, p, lines, f);
	}
	cells_remark_on_rest(q, p, limit, "more function", &rest, n_hidden);
	summary_approximate_lines(p, true, q->reply);
	summary_missing_lines(p, q->reply);
	return 0;
}
