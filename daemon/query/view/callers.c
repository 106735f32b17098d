/* The `callers` view shows one function with its call sites, its own lines and its callees. */
#include "query/costs/line_costs.h"
#include "query/model/function_choice.h"
#include "query/reply/wording.h"
#include "query/report/cells.h"
#include "query/report/summary.h"

/* The default --limit, as a percentage of the chosen function's total time. */
#define USUAL_LIMIT_PERCENT 0.5

static const struct column columns[] = {
	{"role", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"share_percent", "Share", COLUMN_PERCENT, FOR_ALL},
	{"self_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"total_percent", NULL, COLUMN_PERCENT, FOR_PROGRAMS},
	{"total_s", "Total s", COLUMN_SECONDS, FOR_ALL},
	{"self_s", "Self s", COLUMN_SECONDS, FOR_ALL},
	SAMPLE_COLUMNS,
	{"function", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	PLACE_COLUMNS,
	{"site", "File:line:function", COLUMN_TEXT, FOR_PEOPLE},
	{"source", "Source", COLUMN_SOURCE, FOR_PEOPLE},
	DETAIL_COLUMN,
};

enum role {
	ROLE_CALLER,
	ROLE_LINE,
	ROLE_CALLEE,
};

static const struct {
	const char *key, *title, *noun;
	enum grain grain;
} roles[] = {
	[ROLE_CALLER] = {"caller", "Called from", "more call site", GRAIN_CALL_SITE},
	[ROLE_LINE] = {"line", "Its lines", "more line", GRAIN_LINE},
	[ROLE_CALLEE] = {"callee", "It calls", "more function", GRAIN_CALL},
};

struct report {
	const struct query *q;
	const struct profile *p;
	const bool *is_chosen; /* A flag for each function of the profile. */
	const uint32_t *line_keys;
	struct cost cost;
	double limit;
};

static bool is_in_chosen(const struct report *r, uint32_t frame)
{
	return frame != PROFILE_NONE && r->is_chosen[profile_frame(r->p, frame)->function];
}

/* Returns the key under which a call is added up in the table for `role`, or PROFILE_NONE if it
 * does not belong there. The key is a function for callees, and otherwise the frame that represents
 * a line. */
static uint32_t key_of(const struct report *r, enum role role, struct frame_call call)
{
	if (role == ROLE_CALLEE)
		return is_in_chosen(r, call.caller) ? profile_frame(r->p, call.frame)->function
						    : PROFILE_NONE;
	if (!is_in_chosen(r, call.frame))
		return PROFILE_NONE;
	if (role == ROLE_CALLER)
		return call.caller == PROFILE_NONE ? PROFILE_NONE : r->line_keys[call.caller];
	return profile_frame(r->p, call.frame)->line ? r->line_keys[call.frame] : PROFILE_NONE;
}

static double share_of(const struct report *r, const struct cost *cost)
{
	return r->cost.total_ns ? 100.0 * (double)cost->total_ns / (double)r->cost.total_ns : 0;
}

static json_t *make_row(const struct report *r, const char *role, const struct cost *cost)
{
	json_t *cells = cells_of_cost(r->p, cost);
	cells_printf(cells, "role", "%s", role);
	json_object_set_new(cells, "share_percent", json_real(share_of(r, cost)));
	return cells;
}

static int compare_keys(const void *left, const void *right, void *costs)
{
	uint64_t a = ((const struct cost *)costs)[*(const uint32_t *)left].total_ns;
	uint64_t b = ((const struct cost *)costs)[*(const uint32_t *)right].total_ns;
	return (a < b) - (a > b);
}

static void list_role(const struct report *r, enum role role)
{
	const struct profile *p = r->p;
	struct reply *reply = r->q->reply;
	uint32_t n_keys = role == ROLE_CALLEE ? p->functions->len : p->frames->len;
	enum grain grain = roles[role].grain;
	g_autofree uint32_t *keys = g_new0(uint32_t, profile_n_calls(p, grain));
	for (uint32_t i = 1; i < profile_n_calls(p, grain); i++)
		keys[i] = key_of(r, role, profile_call(p, grain, i));
	g_autofree struct cost *costs = profile_tally_calls(p, grain, keys, n_keys);

	g_autoptr(GArray) shown = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint64_t n_hidden = 0;
	for (uint32_t key = 0; key < n_keys; key++) {
		if (costs[key].n_total && share_of(r, &costs[key]) >= r->limit)
			g_array_append_val(shown, key);
		else
			n_hidden += costs[key].n_total > 0;
	}
	g_array_sort_with_data(shown, compare_keys, costs);

	if (request_is_text(r->q->request) && (shown->len || n_hidden)) {
		reply_blank_line(reply);
		reply_line(reply, STYLE_HEADING, "%s", roles[role].title);
		reply_table(reply, columns, G_N_ELEMENTS(columns));
	}
	for (guint i = 0; i < shown->len; i++) {
		uint32_t key = g_array_index(shown, uint32_t, i);
		json_t *cells = make_row(r, roles[role].key, &costs[key]);
		if (role == ROLE_CALLEE)
			cells_name_function(cells, p, profile_function(p, key));
		else
			cells_name_frame(cells, p, key);
		reply_row(reply, STYLE_PLAIN, cells);
	}
	if (n_hidden)
		reply_remark(reply, "%s under %g%%; --limit 0 shows all",
			     wording_count(n_hidden, roles[role].noun).text, r->limit);
}

static void introduce(const struct report *r, const struct function *f, guint n_chosen)
{
	struct reply *reply = r->q->reply;
	if (request_is_text(r->q->request)) {
		g_autofree char *place = profile_place(r->p, f, f->file, f->first_line);
		reply_span(reply, STYLE_HEADING, "%s", f->label);
		reply_line(reply, STYLE_PLAIN, "%s%s", *place ? " in " : "", place);
		reply_line(reply, STYLE_PLAIN, "Total %.2f s (%s of all time), self %.2f s (%s).",
			   (double)r->cost.total_ns / 1e9,
			   wording_share(r->cost.total_ns, r->p->time_ns).text,
			   (double)r->cost.self_ns / 1e9,
			   wording_share(r->cost.self_ns, r->p->time_ns).text);
	} else {
		json_t *cells = make_row(r, "function", &r->cost);
		cells_name_function(cells, r->p, f);
		reply_table(reply, columns, G_N_ELEMENTS(columns));
		reply_row(reply, STYLE_PLAIN, cells);
	}
	if (n_chosen > 1)
		reply_line(reply, STYLE_PLAIN,
			   "This adds up %u functions that have the same name and place.",
			   n_chosen);
}

int view_callers(const struct query *q, const struct profile *p)
{
	struct report report = {.q = q, .p = p};
	g_autoptr(GArray) chosen = NULL;
	int r = cells_limit(q, USUAL_LIMIT_PERCENT, &report.limit);
	if (r < 0 ||
	    (r = function_choose(p, request_option(q->request, "function"), q->reply, &chosen)) < 0)
		return r;

	g_autofree bool *is_chosen = g_new0(bool, p->functions->len);
	g_autofree uint32_t *line_keys = line_costs_keys(p);
	for (guint i = 0; i < chosen->len; i++)
		is_chosen[g_array_index(chosen, uint32_t, i)] = true;
	report.is_chosen = is_chosen;
	report.line_keys = line_keys;

	enum grain grain = GRAIN_NAME_AND_PLACE;
	g_autofree uint32_t *keys = g_new0(uint32_t, profile_n_calls(p, grain));
	for (uint32_t i = 1; i < profile_n_calls(p, grain); i++)
		keys[i] = is_in_chosen(&report, profile_call(p, grain, i).frame) ? 0 : PROFILE_NONE;
	g_autofree struct cost *cost = profile_tally_calls(p, grain, keys, 1);
	report.cost = *cost;

	introduce(&report, profile_function(p, g_array_index(chosen, uint32_t, 0)), chosen->len);
	for (enum role role = 0; role < G_N_ELEMENTS(roles); role++)
		list_role(&report, role);
	summary_approximate_lines(p, false, q->reply);
	return 0;
}
