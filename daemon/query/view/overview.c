/* The text format of `dump` shows the top functions by self time and by total time, and the hot
 * path. If there are several services, it first says how they share the time. */
#include "query/costs/call_tree.h"
#include "query/costs/comparison.h"
#include "query/costs/service_costs.h"
#include "query/reply/wording.h"
#include "query/report/cells.h"

#define N_TOP_FUNCTIONS 15
#define N_TOP_SERVICES 10
#define EVERYWHERE_PERCENT 99.0
/* Without --limit, the hot path ends where no callee has this share of all time. */
#define HOT_PATH_MIN_PERCENT 1.0

static const struct column columns[] = {
	{"self_percent", "Self", COLUMN_PERCENT, FOR_ALL},
	{"total_percent", "Total", COLUMN_PERCENT, FOR_ALL},
	{"function", "Function", COLUMN_TEXT, FOR_ALL},
	{"place", "Where", COLUMN_TEXT, FOR_ALL},
};

static void add_row(const struct query *q, const struct profile *p, const struct function *f,
		    const char *label, const struct cost *cost)
{
	json_t *cells = cells_of_cost(p, cost);
	cells_name_function(cells, p, f);
	cells_printf(cells, "function", "%s", label);
	reply_row(q->reply, STYLE_PLAIN, cells);
}

static void start_table(const struct query *q, const char *title)
{
	reply_line(q->reply, STYLE_HEADING, "%s", title);
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
}

static void list_top(const struct query *q, const struct profile *p, bool by_self, double limit)
{
	g_autoptr(GPtrArray) ranked = cells_rank_functions(p, by_self);
	start_table(q, by_self ? "Top functions by self time" : "Top functions by total time");
	guint n_rows = N_TOP_FUNCTIONS;
	for (guint i = 0; i < MIN(ranked->len, n_rows); i++) {
		const struct function *f = ranked->pdata[i];
		/* Functions that are in nearly every stack, such as those from _start to the event
		 * loop, get extra rows so that they do not crowd out the rest. */
		n_rows += !by_self && n_rows < 2 * N_TOP_FUNCTIONS &&
			  profile_percent(p, f->cost.total_ns) > EVERYWHERE_PERCENT;
		double percent = profile_percent(p, by_self ? f->cost.self_ns : f->cost.total_ns);
		if ((!by_self || f->cost.n_self) && percent >= limit)
			add_row(q, p, f, f->label, &f->cost);
	}
}

/* Returns the node's heaviest child if that child is on the hot path, or else 0. */
static uint32_t hot_child(const struct profile *p, const struct call_tree *tree, uint32_t node,
			  double limit)
{
	uint32_t child = node + 1;
	if (child == tree->nodes[node].end)
		return 0;
	double percent = profile_percent(p, tree->nodes[child].cost.total_ns);
	return node == 0 || percent >= limit ? child : 0;
}

static void list_hot_path(const struct query *q, const struct profile *p, double limit)
{
	auto_free(call_tree) tree = call_tree_new(p, MERGE_BY_FUNCTION, HEAVIEST_FIRST);
	start_table(q, "Hot path, from the outermost call");
	for (uint32_t node = hot_child(p, tree, 0, limit); node;) {
		const struct function *f = profile_frame_function(p, tree->nodes[node].frame);
		struct cost cost = {.total_ns = tree->nodes[node].cost.total_ns};
		/* A function that calls itself gets one row. */
		unsigned n_calls = 0;
		do {
			cost.self_ns += tree->nodes[node].cost.self_ns;
			n_calls++;
			node = hot_child(p, tree, node, limit);
		} while (node && profile_frame_function(p, tree->nodes[node].frame) == f);
		g_autofree char *label =
			n_calls > 1 ? g_strdup_printf("%s (%u deep)", f->label, n_calls)
				    : g_strdup(f->label);
		add_row(q, p, f, label, &cost);
	}
}

static void list_services(const struct query *q, const struct profile *p)
{
	static const struct column shares[] = {
		{"percent", "Share", COLUMN_PERCENT, FOR_ALL},
		{"core_percent", "Of a core", COLUMN_PERCENT, FOR_ALL},
		{"service", "Service", COLUMN_TEXT, FOR_ALL},
	};
	g_autoptr(GArray) services = service_costs_in_all(p);
	if (services->len < 2)
		return;
	reply_line(q->reply, STYLE_HEADING, "Time by service");
	reply_table(q->reply, shares, G_N_ELEMENTS(shares));
	struct exposure exposure = exposure_of(p);
	uint64_t rest_ns = p->time_ns;
	for (guint i = 0; i < MIN(services->len, N_TOP_SERVICES); i++) {
		const struct service_cost *s = &g_array_index(services, struct service_cost, i);
		rest_ns -= s->cost.self_ns;
		reply_row(q->reply, STYLE_PLAIN,
			  json_pack("{sf sf ss}", "percent", profile_percent(p, s->cost.self_ns),
				    "core_percent", exposure_percent(&exposure, s->cost.self_ns),
				    "service", *s->service ? s->service : PROFILE_NO_SERVICE));
	}
	if (services->len > N_TOP_SERVICES)
		reply_remark(q->reply, "%s in %s; `services` lists all",
			     wording_share(rest_ns, p->time_ns).text,
			     wording_count(services->len - N_TOP_SERVICES, "more service").text);
	reply_blank_line(q->reply);
}

int view_overview(const struct query *q, const struct profile *p)
{
	double limit;
	int r = cells_limit(q, 0, &limit);
	if (r < 0)
		return r;
	list_services(q, p);
	list_top(q, p, true, limit);
	reply_blank_line(q->reply);
	list_top(q, p, false, limit);
	reply_blank_line(q->reply);
	list_hot_path(q, p, request_option(q->request, "limit") ? limit : HOT_PATH_MIN_PERCENT);
	return 0;
}
