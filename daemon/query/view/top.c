/* The `top` view shows one screen of the busiest functions, with a row for each service that
 * runs one. The client sends a new request for each
 * refresh. */
#include "query/costs/comparison.h"
#include "query/costs/service_costs.h"
#include "query/report/cells.h"

#define USUAL_ROWS 20

static const struct column columns[] = {
	{"core_percent", "Of a core", COLUMN_PERCENT, FOR_ALL},
	{"self_percent", "Self", COLUMN_PERCENT, FOR_ALL},
	{"total_percent", "Total", COLUMN_PERCENT, FOR_ALL},
	{"self_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"total_s", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	SAMPLE_COLUMNS,
	{"function", "Function", COLUMN_TEXT, FOR_ALL},
	PLACE_COLUMNS,
	{"place", "Where", COLUMN_TEXT, FOR_PEOPLE},
	{"target", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"service", "Service", COLUMN_TEXT, FOR_ALL},
	DETAIL_COLUMN,
};

/* Returns a struct service_cost for each function, with its time in all services. */
static GArray *rank_whole(const struct profile *p, const char *service)
{
	g_autoptr(GPtrArray) ranked = cells_rank_functions(p, true);
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct service_cost));
	for (guint i = 0; i < ranked->len; i++) {
		const struct function *f = ranked->pdata[i];
		struct service_cost row = {service, p->recorded_by, f - profile_function(p, 0),
					   f->cost};
		g_array_append_val(rows, row);
	}
	return rows;
}

int view_top(const struct query *q, const struct profile *p)
{
	const char *text = request_option(q->request, "rows");
	guint64 n_rows = USUAL_ROWS;
	if (text && !g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &n_rows, NULL))
		return reply_fail(q->reply, "Failed", "\"%s\" is not a number of rows.", text);

	double limit;
	int r = cells_limit(q, 0, &limit);
	if (r < 0)
		return r;

	/* Pruned stacks no longer say which service a function's time is in. */
	g_autoptr(GArray) services = service_costs_in_all(p);
	const char *only =
		services->len == 1 ? g_array_index(services, struct service_cost, 0).service : "";
	g_autoptr(GArray) rows =
		profile_is_pruned(p) ? rank_whole(p, only) : service_costs_by_function(p);
	bool is_text = request_is_text(q->request);
	struct column shown[G_N_ELEMENTS(columns)];
	size_t n_shown = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		if (!is_text || !g_str_equal(columns[i].key, "service") ||
		    (services->len > 1 && !profile_is_pruned(p)))
			shown[n_shown++] = columns[i];
	reply_table(q->reply, shown, n_shown);

	struct exposure exposure = exposure_of(p);
	for (guint i = 0; i < MIN(rows->len, n_rows); i++) {
		const struct service_cost *row = &g_array_index(rows, struct service_cost, i);
		if (profile_percent(p, row->cost.total_ns) < limit)
			continue;
		json_t *cells = cells_of_cost(p, &row->cost);
		cells_name_function(cells, p, profile_function(p, row->function));
		cells_name_service(cells, row->target, row->service);
		json_object_set_new(cells, "core_percent",
				    json_real(exposure_percent(&exposure, row->cost.self_ns)));
		reply_row(q->reply, row->cost.n_self ? STYLE_PLAIN : STYLE_DIM, cells);
	}
	return 0;
}
