/* The `top` view shows one screen of the busiest functions. The client sends a new request for each
 * refresh. */
#include "query/model/comparison.h"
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
};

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

	struct exposure exposure = exposure_of(p);
	g_autoptr(GPtrArray) ranked = cells_rank_functions(p, true);
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	for (guint i = 0; i < MIN(ranked->len, n_rows); i++) {
		const struct function *f = ranked->pdata[i];
		if (profile_percent(p, f->cost.total_ns) < limit)
			continue;
		json_t *cells = cells_of_cost(p, &f->cost);
		cells_name_function(cells, p, f);
		json_object_set_new(cells, "core_percent",
				    json_real(exposure_percent(&exposure, f->cost.self_ns)));
		reply_row(q->reply, f->cost.n_self ? STYLE_PLAIN : STYLE_DIM, cells);
	}
	return 0;
}
