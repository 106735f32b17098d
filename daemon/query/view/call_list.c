/* The `calls` view lists the functions whose calls were counted. A function's times come only from
 * the slots in which it was counted, so that they can be divided by the count. */
#include "query/load/call_counts.h"
#include "query/model/language_frames.h"
#include "query/reply/wording.h"
#include "query/report/cells.h"
#include "query/report/command_line.h"
#include "store/slot/call_notes.h"

static const struct column columns[] = {
	{"num_calls", "Calls", COLUMN_COUNT, FOR_ALL},
	{"self_time", "Self s", COLUMN_SECONDS, FOR_ALL},
	{"total_time", "Total s", COLUMN_SECONDS, FOR_ALL},
	{"self_time_per_call", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"total_time_per_call", NULL, COLUMN_SECONDS, FOR_PROGRAMS},
	{"file", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"line", NULL, COLUMN_COUNT, FOR_PROGRAMS},
	{"method", NULL, COLUMN_TEXT, FOR_PROGRAMS},
	{"self_us", "Self µs/call", COLUMN_SECONDS, FOR_PEOPLE},
	{"total_us", "Total µs/call", COLUMN_SECONDS, FOR_PEOPLE},
	{"function", "Function", COLUMN_TEXT, FOR_PEOPLE},
	{"place", "Where", COLUMN_TEXT, FOR_PEOPLE},
};

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = *(struct function *const *)left;
	const struct function *b = *(struct function *const *)right;
	if (a->calls.n_calls != b->calls.n_calls)
		return a->calls.n_calls > b->calls.n_calls ? -1 : 1;
	return strcmp(a->label, b->label);
}

/* Returns true if the function's frames are hidden from the stacks, so that it has no time to
 * show. */
static bool is_hidden(const struct query *q, const struct profile *p, const struct function *f)
{
	enum frames_shown shown = q->request->filter.frames;
	if (shown == SHOW_ONE_LANGUAGE)
		return f->language != q->request->filter.only;
	for (guint i = 0; i < p->functions->len && shown == SHOW_DEFAULT && !f->language; i++) {
		const struct language *language = profile_function(p, i)->language;
		if (language && language_hides(language, p, f->calls.frame))
			return true;
	}
	return false;
}

static void add_row(const struct query *q, const struct profile *p, const struct function *f)
{
	const struct function_calls *c = &f->calls;
	json_t *cells = json_pack("{ss}", "method", f->label);
	cells_name_function(cells, p, f);
	call_counts_put_cells(cells, f);
	if (is_hidden(q, p, f)) {
		json_object_del(cells, "self_time_per_call");
		json_object_del(cells, "total_time_per_call");
	} else {
		json_object_set_new(cells, "self_time", json_real((double)c->self_ns / 1e9));
		json_object_set_new(cells, "total_time", json_real((double)c->total_ns / 1e9));
	}
	if (json_object_get(cells, "self_time_per_call")) {
		double scale = 1e3 * (double)c->n_calls;
		json_object_set_new(cells, "self_us", json_real((double)c->self_ns / scale));
		json_object_set_new(cells, "total_us", json_real((double)c->total_ns / scale));
	}
	reply_row(q->reply, c->n_calls ? STYLE_PLAIN : STYLE_DIM, cells);
}

static void remark_on(const struct query *q, const struct profile *p, const struct function *f)
{
	if (f->calls.is_also_inlined)
		reply_line(q->reply, STYLE_YELLOW,
			   "%s is also inlined: those calls, and their time, are left out.",
			   f->label);
	if (is_hidden(q, p, f))
		reply_line(q->reply, STYLE_YELLOW, "%s has times only with --native.", f->label);
	/* An interpreted function appears in slots only from its first call on, so a shorter
	 * duration does not mean that calls were missed. */
	if (f->calls.duration_ns < p->calls.duration_ns && !f->language)
		reply_line(q->reply, STYLE_YELLOW, "%s was counted for only %s.", f->label,
			   wording_duration((double)f->calls.duration_ns).text);
}

static bool has_note(const struct profile *p, const char *ending)
{
	for (guint i = 0; i < p->notes->len; i++)
		if (g_str_has_suffix(p->notes->pdata[i], ending))
			return true;
	return false;
}

static void describe_method(const struct query *q, const struct profile *p)
{
	const struct call_totals *all = &p->calls;
	reply_line(q->reply, STYLE_PLAIN,
		   "Counts are %s, over %s in %s. Times are estimates from the %s of that same "
		   "interval, without those in the probes.",
		   has_note(p, CALLS_GAPS_NOTE) || has_note(p, CALLS_MISSED_ENDING) ? "lower bounds"
										    : "exact",
		   wording_duration((double)all->duration_ns).text,
		   wording_slots(all->first_slot, all->last_slot).text,
		   wording_count(all->n_samples, "sample").text);
	reply_span(q->reply, STYLE_PLAIN, "The probes were hit %s",
		   wording_count(all->n_own_hits, "time").text);
	if (all->probes_ns)
		reply_line(q->reply, STYLE_PLAIN, ", and cost about %s: %s of the sampled time.",
			   wording_duration((double)all->probes_ns).text,
			   wording_share(all->probes_ns, all->time_ns).text);
	else
		reply_line(q->reply, STYLE_PLAIN, ", and cost too little to show in a sample.");
	if (all->n_other_hits)
		reply_line(q->reply, STYLE_PLAIN,
			   "Other processes that run the same files paid for %s.",
			   wording_count(all->n_other_hits, "more hit").text);
}

int view_calls(const struct query *q, const struct profile *p)
{
	if (p->picks_services)
		return reply_fail(q->reply, "Failed",
				  "Calls are counted for a whole target, and not by service. See: "
				  "profctl calls %s",
				  command_line_target(p->recorded_by));
	if (!call_counts_survive(&q->request->filter))
		return reply_fail(q->reply, "Failed",
				  "A count is of all threads and callers, so --thread, --pid, "
				  "--focus and --ignore do not apply to it.");
	if (!p->calls.n_slots)
		return reply_fail(q->reply, "Failed",
				  "No calls were counted in %s. To count some: profctl calls %s "
				  "--function GLOB --for 10s",
				  wording_slots(p->first_slot, p->last_slot).text,
				  command_line_target(p->target));

	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	for (guint i = 0; i < p->functions->len; i++)
		if (function_is_counted(profile_function(p, i)))
			g_ptr_array_add(functions, profile_function(p, i));
	g_ptr_array_sort(functions, compare_functions);
	reply_table(q->reply, columns, G_N_ELEMENTS(columns));
	for (guint i = 0; i < functions->len; i++)
		add_row(q, p, functions->pdata[i]);
	if (request_is_text(q->request))
		reply_blank_line(q->reply);
	for (guint i = 0; i < functions->len; i++)
		remark_on(q, p, functions->pdata[i]);
	describe_method(q, p);
	return 0;
}
