/* Exports a row for each function, sorted by self time. The rows are sent as a table, so that they
 * are quoted like those of any view. The cells about calls stay empty unless `profctl calls`
 * counted them: sampling does not count calls, and a number of samples in those cells would
 * mislead. */
#include "query/load/call_counts.h"
#include "query/report/view.h"

static const struct column columns[] = {
	{"num_calls", NULL, COLUMN_COUNT, FOR_ALL},
	{"self_time", NULL, COLUMN_SECONDS, FOR_ALL},
	{"total_time", NULL, COLUMN_SECONDS, FOR_ALL},
	{"self_time_per_call", NULL, COLUMN_SECONDS, FOR_ALL},
	{"total_time_per_call", NULL, COLUMN_SECONDS, FOR_ALL},
	{"file", NULL, COLUMN_TEXT, FOR_ALL},
	{"line", NULL, COLUMN_COUNT, FOR_ALL},
	{"method", NULL, COLUMN_TEXT, FOR_ALL},
};

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	return cost_compare(&a->cost, &b->cost) ?: strcmp(a->label, b->label);
}

int export_tsv(const struct query *q, const struct profile *p)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	for (guint i = 0; i < p->functions->len; i++)
		if (profile_function(p, i)->cost.n_total ||
		    function_is_counted(profile_function(p, i)))
			g_ptr_array_add(functions, profile_function(p, i));
	g_ptr_array_sort(functions, compare_functions);

	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	for (guint i = 0; i < functions->len; i++) {
		const struct function *f = functions->pdata[i];
		json_t *cells = json_pack(
			"{sf sf ss so* ss}", "self_time", (double)f->cost.self_ns / 1e9,
			"total_time", (double)f->cost.total_ns / 1e9, "file", f->file, "line",
			f->first_line ? json_integer(f->first_line) : NULL, "method", f->label);
		call_counts_put_cells(cells, f);
		reply_row(q->reply, STYLE_PLAIN, cells);
	}
	call_counts_warn_if_partial(p, q->reply);
	return 0;
}
