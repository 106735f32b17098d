#include "query/views.h"

#include "query/baseline/baseline.h"
#include "query/report/summary.h"
#include "query/report/view.h"
#include "query/scope/narrow.h"
#include "query/scope/subject.h"

/* What a view takes, and how it differs from a plain report. */
enum view_flag {
	NEEDS_SLOTS = 1 << 0,    /* It needs single slots or samples, which a fleet's sums lack. */
	SHOWS_WAITS = 1 << 1,    /* It also runs if there are waits but no samples. */
	SHOWS_CALLS = 1 << 2,    /* It also runs if there are no samples at all. */
	MEASURES_WAITS = 1 << 3, /* It measures waits, whatever the request's measure is. */
	LISTS_PINS = 1 << 4, /* It reads the pins itself, and needs only the newest slot loaded. */
	MAY_LIST_SAMPLES = 1 << 5, /* It needs LOAD_SAMPLES if the option `samples` is given. */
	HAS_SHORT_FOOTER = 1 << 6,
	LOADS_ITSELF = 1 << 7,  /* This is export_save(), and `write` is NULL. */
	COVERS_ALL = 1 << 8,    /* With no NAME, it reads all targets and counts a sample once. */
	JUDGES_SLOTS = 1 << 12, /* With --at, it also needs the slots around that moment. */
};

/* An incident must fill under half of the slots that are judged, or it would be what is usual. */
#define N_SLOTS_AROUND_MOMENT 600

struct view {
	const char *name;
	/* NULL for a view that sends a table, which the client can show as text, tsv or json. */
	const char *format;
	view_function *write;
	/* How much to load. A view with LOAD_SUMMARIES also gets no heading or footer. */
	enum load_depth depth;
	unsigned units; /* enum unit: the units of the measures that it can show. */
	unsigned flags;
	/* If not NULL, this answers from a host's history, and `write` only for a fleet. */
	reading_view_function *read_and_write;
};

#define TIME UNIT_OF_TIME

static const struct view views[] = {
	{"timeline", NULL, view_fleet_timeline, LOAD_SUMMARIES, TIME, COVERS_ALL, view_timeline},
	{"services", NULL, view_fleet_services, LOAD_SUMMARIES, TIME, COVERS_ALL, view_services},
	{"incidents", NULL, view_incidents, LOAD_SUMMARIES, TIME, NEEDS_SLOTS | LISTS_PINS},
	{"lines", NULL, view_lines, LOAD_STACKS, TIME},
	{"functions", NULL, view_functions, LOAD_STACKS, TIME},
	{"callers", NULL, view_callers, LOAD_STACKS, TIME},
	{"hotpath", NULL, view_hotpath, LOAD_STACKS, TIME},
	{"threads", NULL, view_threads, LOAD_STACKS, TIME},
	{"top", NULL, view_top, LOAD_SHARES, TIME, HAS_SHORT_FOOTER | COVERS_ALL},
	{"diff", NULL, view_diff, LOAD_STACKS, TIME},
	{"calls", NULL, view_calls, LOAD_STACKS, TIME, NEEDS_SLOTS | SHOWS_CALLS},
	{"explain", NULL, view_explain, LOAD_HITS, TIME,
	 NEEDS_SLOTS | SHOWS_WAITS | JUDGES_SLOTS | COVERS_ALL},
	{"waits", NULL, view_waits, LOAD_STACKS, TIME, MEASURES_WAITS},
	{"dump", "text", view_overview, LOAD_STACKS, TIME},
	{"dump", "folded", export_folded, LOAD_STACKS, TIME},
	{"dump", "svg", export_svg, LOAD_STACKS, TIME},
	{"diff", "svg", export_svg, LOAD_STACKS, TIME},
	{"dump", "html", export_html, LOAD_SAMPLES, TIME},
	{"dump", "dot", export_dot, LOAD_STACKS, TIME},
	{"dump", "tsv", export_tsv, LOAD_STACKS, TIME},
	{"dump", "json", export_json, LOAD_STACKS, TIME, MAY_LIST_SAMPLES},
	{"dump", "pprof", export_pprof, LOAD_SHARES, TIME},
	{"dump", "speedscope", export_speedscope, LOAD_SAMPLES, TIME},
	{"dump", "firefox", export_firefox, LOAD_SAMPLES, TIME, NEEDS_SLOTS},
	{"dump", "pstats", export_pstats, LOAD_STACKS, TIME},
	{"dump", "llvm", export_llvm, LOAD_STACKS, TIME},
	{"save", "text", NULL, LOAD_STACKS, TIME, NEEDS_SLOTS | LOADS_ITSELF},
};

static const struct view *find_view(const struct request *request)
{
	static const char *const table_formats[] = {"text", "tsv", "json", NULL};
	for (const struct view *v = views; v < views + G_N_ELEMENTS(views); v++)
		if (g_str_equal(v->name, request->view) &&
		    (v->format ? g_str_equal(v->format, request->format)
			       : g_strv_contains(table_formats, request->format)))
			return v;
	return NULL;
}

static int write_report(const struct view *view, const struct query *q, const struct profile *p)
{
	bool is_text = request_is_text(q->request);
	if (is_text) {
		reply_hold(q->reply, true);
		summary_heading(p, q->reply);
		reply_blank_line(q->reply);
		reply_hold(q->reply, false);
	}
	bool has_more =
		(view->flags & SHOWS_CALLS) || ((view->flags & SHOWS_WAITS) && p->waits->len);
	if (!is_text || p->n_samples || has_more || (p->baseline && p->baseline->n_samples)) {
		int r = view->write(q, p);
		if (r < 0)
			return r;
		if (is_text)
			reply_blank_line(q->reply);
	}
	(view->flags & HAS_SHORT_FOOTER ? summary_short_footer : summary_footer)(p, q->reply);
	return 0;
}

static int load_and_write(const struct view *view, const struct query *q, struct profile **ret)
{
	if (view->read_and_write && !q->merged)
		return view->read_and_write(q, ret);
	struct request request = *q->request;
	/* All pins can be listed without reading all slots, and the view filters them itself. */
	if (view->flags & LISTS_PINS) {
		request.filter = (struct filter){.service = request.filter.service,
						 .instance = request.filter.instance};
		if (request.range.kind == RANGE_ALL)
			request.range = (struct range){
				.kind = RANGE_NEWEST, .n_newest = 1, .last_slot = RANGE_OPEN_END};
	}
	enum load_depth depth = view->depth;
	if (filter_drops_samples(&request.filter))
		depth = MAX(depth, LOAD_STACKS);
	if ((view->flags & MAY_LIST_SAMPLES) && request_option(q->request, "samples"))
		depth = LOAD_SAMPLES;
	if (view->flags & MEASURES_WAITS)
		request.filter.measure = MEASURE_WAIT;
	if (q->merged)
		*ret = load_merged(q->merged, &request, depth, q->reply);
	int r = q->merged ? 0 : load_profile(q->sources, &request, depth, q->reply, ret);
	if (r < 0 || (r = view_check_waits(q, *ret, "range")) < 0 ||
	    ((*ret)->baseline && (r = view_check_waits(q, (*ret)->baseline, "baseline")) < 0))
		return r;
	return view->depth == LOAD_SUMMARIES ? view->write(q, *ret) : write_report(view, q, *ret);
}

static int open_merged(const struct view *view, const struct request *request, const char *name,
		       int fd, struct reply *reply, struct merged **ret)
{
	if ((view->flags & NEEDS_SLOTS) || request_option(request, "samples"))
		return reply_fail(reply, "Failed",
				  "That needs the slots of a host, not a fleet's sums.");
	if (merged_read(fd, ret) < 0 || (*ret)->n_parts != 1U + request->has_baseline)
		return reply_fail(reply, "Failed", "The answer from %s is damaged.", name);
	narrow_merged(&request->filter, *ret);
	return 0;
}

static void answer_with_rows(const struct request *request, char *const names[], int first_fd,
			     struct reply *reply)
{
	auto_free(subject) s = NULL;
	if (subject_open(names, first_fd, request, REACH_TARGET, reply, &s) == 0)
		export_fleet_slots(&(struct query){request, s->sources, reply});
}

static int open_subject(const struct view *view, const struct request *asked, char *const names[],
			int first_fd, struct reply *reply, struct subject **ret)
{
	struct request request = *asked;
	if (view->flags & MEASURES_WAITS)
		request.filter.measure = MEASURE_WAIT;
	if ((view->flags & JUDGES_SLOTS) && request.range.moment)
		request.range.n_around = N_SLOTS_AROUND_MOMENT;
	enum reach reach = view->flags & LISTS_PINS   ? REACH_EACH
			   : view->flags & COVERS_ALL ? REACH_ALL
						      : REACH_ONE;
	int r = subject_open(names, first_fd, &request, reach, reply, ret);
	if (r == 0)
		(*ret)->request.filter.measure = asked->filter.measure;
	return r;
}

static void finish(const struct query *q, const struct profile *p)
{
	const char *slots_of = p->slots_of;
	if (!slots_of && q->request->is_one_of_many)
		slots_of = p->recorded_by;
	json_t *result = json_pack("{ss ss* ss*}", "target", p->recorded_by, "service", p->service,
				   "slots_of", slots_of);
	if (p->slots->len && !q->merged) {
		json_object_set_new(result, "first_slot", json_integer((json_int_t)p->first_slot));
		json_object_set_new(result, "last_slot", json_integer((json_int_t)p->last_slot));
	}
	if (p->is_partial)
		json_object_set_new(result, "partial", json_true());
	reply_finish(q->reply, result);
}

void views_answer(const struct request *request, char *const names[], int first_fd,
		  struct reply *reply)
{
	if (g_str_equal(request->view, FLEET_ROWS_VIEW)) {
		answer_with_rows(request, names, first_fd, reply);
		return;
	}
	const struct view *view = find_view(request);
	if (!view) {
		reply_fail(reply, "Failed", "This version of profd has no %s in the format %s.",
			   request->view, request->format);
		return;
	}

	if (!(view->units & measures[request->filter.measure].unit)) {
		reply_fail(reply, "Failed", "%s cannot show --measure %s.", request->view,
			   measure_names[request->filter.measure]);
		return;
	}

	auto_free(subject) subject = NULL;
	auto_free(profile) p = NULL;
	auto_free(merged) merged = NULL;
	auto_free(comparands) both = NULL;
	int r;
	if (!names[1] && merged_is_in(first_fd))
		r = open_merged(view, request, names[0], first_fd, reply, &merged);
	else if (request->baseline_kind != BASELINE_SLOTS)
		r = baseline_open(names, first_fd, request, reply, &both);
	else
		r = open_subject(view, request, names, first_fd, reply, &subject);
	if (r < 0)
		return;

	struct subject *s = both ? both->range : subject;
	struct query q = {s ? &s->request : request, s ? s->sources : NULL, reply, merged, s};
	if ((view->flags & LOADS_ITSELF ? export_save(&q, &p) : load_and_write(view, &q, &p)) == 0)
		finish(&q, p);
}
